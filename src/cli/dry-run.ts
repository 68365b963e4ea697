import { type Rehearsal, rehearse, type Stage } from "../run/dry-run.ts";
import { ROLE_NAMES } from "../run/loop/briefing.ts";
import { briefingFor } from "../run/loop/role.ts";
import { textOf } from "../run/prompts.ts";
import { abridge, plain, shellWords } from "../text/plain.ts";
import { type Context, EXIT } from "./context.ts";
import { paint, print, printJson } from "./output.ts";
import { facts } from "./table.ts";

export async function dryRun({ json }: Context, stage: Stage): Promise<number> {
  const { harness } = stage;
  const { loop } = harness;
  const prompt = harness.prompt && textOf(harness, harness.prompt);
  if (!loop) {
    const rehearsal = await rehearse(stage, harness.agent, prompt);
    if (json) printJson(rehearsal);
    else print(linesOf(rehearsal));
    return EXIT.ok;
  }

  const situation = { loop, goal: prompt ?? "", tick: 1, base: "HEAD", feedback: [] };
  const roles = [];
  for (const name of ROLE_NAMES) {
    const role = loop[name];
    if (role)
      roles.push({ role: name, ...(await rehearse(stage, role.agent, briefingFor(harness, name, role, situation))) });
  }
  if (json) printJson({ ...roles[0], role: undefined, roles });
  else {
    // Three whole briefings would bury the flags; --json has them.
    const short = (argv: string[]): string[] => argv.map((word) => abridge(word.replaceAll("\n", " "), 160));
    print(roles.flatMap((each) => [paint("bold", `── ${each.role}`), ...linesOf({ ...each, argv: short(each.argv) })]));
  }
  return EXIT.ok;
}

function linesOf({ argv, cwd, delivery }: Rehearsal): string[] {
  return facts([
    ["argv", plain(shellWords(argv))],
    ["cwd", plain(cwd)],
    ["delivery", delivery ?? "none: there is no prompt"],
  ]);
}
