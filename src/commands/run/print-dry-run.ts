import type { OneShot } from "../../config/model.ts";
import { asYaml } from "../../kubernetes/manifest.ts";
import type { RunInput } from "../../model/input.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { abridge, plain, shellWords } from "../../text/plain.ts";
import type { Workspace } from "../client/workspace.ts";
import { paint, print, printJson } from "../print/output.ts";
import { facts } from "../print/table.ts";
import { type Context, EXIT } from "../program/context.ts";
import { type DryInvocation, type DryRun, dryRunOf } from "./dry-run.ts";

type Row = [label: string, value: string];

export async function dryRun(
  { json }: Context,
  workspace: Workspace,
  harness: OneShot,
  input?: RunInput,
): Promise<number> {
  const dry = await dryRunOf(workspace, harness, input);
  if (json) printJson(dry);
  else print([...stepLines(dry), ...section("pod", dry.pod && asYaml(dry.pod)), ...section("prompt", dry.prompt)]);
  return EXIT.ok;
}

const heading = (text: string): string => paint("bold", `── ${text}`);

const section = (title: string, text: string | undefined): string[] =>
  text ? [heading(title), plain(text).trimEnd()] : [];

function stepLines(dry: DryRun): string[] {
  const [before, after] = [commandRow("context", dry.context), commandRow("on_success", dry.on_success)];
  if (!dry.roles) return facts([...before, ...rowsOf(dry), ...after]);
  // Three whole briefings would bury the flags; --json has them.
  const short = (argv: string[]): string[] => argv.map((word) => abridge(word.replaceAll("\n", " "), 160));
  const roles = dry.roles.flatMap((each) => [
    heading(each.role),
    ...facts(rowsOf({ ...each, argv: short(each.argv) })),
  ]);
  return [...facts([...before, ...after]), ...roles];
}

const commandRow = (label: string, argv: string[] | undefined): Row[] =>
  argv ? [[label, plain(shellWords(argv))]] : [];

function rowsOf({ argv, cwd, delivery, sandbox }: DryInvocation): Row[] {
  return [
    ...commandRow("argv", argv),
    ["cwd", plain(cwd)],
    ["delivery", delivery ?? "none: there is no prompt"],
    ...(sandbox ? policyRows(sandbox) : []),
  ];
}

function policyRows(policy: NonNullable<DryInvocation["sandbox"]>): Row[] {
  const list = (items: string[]): string => plain(shellWords(items.map(abbreviateHome))) || "none";
  return [
    ["hidden", list(policy.hidden)],
    ["readable", list(policy.read)],
    ["writable", list(policy.write)],
    ["read-only", list(policy.frozen)],
    ["domains", list(policy.domains)],
    ["unix sockets", policy.unix_sockets ? "allowed" : "refused"],
    ["variables", list(policy.variables)],
  ];
}
