import { type DryInvocation, dryRunOf } from "../client/dry-run.ts";
import type { Workspace } from "../client/workspace.ts";
import type { OneShot } from "../config/model.ts";
import { abridge, plain, shellWords } from "../text/plain.ts";
import { type Context, EXIT } from "./context.ts";
import { paint, print, printJson } from "./output.ts";
import { facts } from "./table.ts";

export async function dryRun({ json }: Context, workspace: Workspace, harness: OneShot): Promise<number> {
  const dry = await dryRunOf(workspace, harness);
  // Three whole briefings would bury the flags; --json has them.
  const short = (argv: string[]): string[] => argv.map((word) => abridge(word.replaceAll("\n", " "), 160));
  if (json) printJson(dry);
  else if (!dry.roles) print(linesOf(dry));
  else {
    for (const each of dry.roles)
      print([paint("bold", `── ${each.role}`), ...linesOf({ ...each, argv: short(each.argv) })]);
  }
  return EXIT.ok;
}

function linesOf({ argv, cwd, delivery }: DryInvocation): string[] {
  return facts([
    ["argv", plain(shellWords(argv))],
    ["cwd", plain(cwd)],
    ["delivery", delivery ?? "none: there is no prompt"],
  ]);
}
