import { resolve } from "node:path";
import type { Agent, Invocation } from "../../agents/invocation.ts";
import type { OneShot } from "../../config/model.ts";
import { git } from "../../git/git.ts";
import { identityOf, podCwdOf } from "../../kubernetes/address.ts";
import { asYaml, type Manifest, manifestOf, ROOT } from "../../kubernetes/manifest.ts";
import { outboundOf } from "../../kubernetes/outbound.ts";
import type { RunInput } from "../../model/input.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { allowanceOf } from "../../queue/budget.ts";
import { dataSourceOf } from "../../run/data.ts";
import { environmentOf } from "../../run/environment.ts";
import { ROLE_NAMES, type RoleName } from "../../run/loop/briefing.ts";
import { briefingFor } from "../../run/loop/role.ts";
import { composePrompt, readPromptSource, toldOfMemory } from "../../run/prompts.ts";
import { buildInvocation } from "../../run/step/invocation.ts";
import { expandCommand, inputVariablesOf, placeholderValues, type RunFacts } from "../../run/values.ts";
import { freeBranch } from "../../run/worktree/branch.ts";
import { prefixOf } from "../../run/worktree/site.ts";
import { previewPolicy } from "../../sandbox/preview.ts";
import type { Policy } from "../../sandbox/wrapper/job.ts";
import { abridge, plain, shellWords } from "../../text/plain.ts";
import type { Workspace } from "../client/workspace.ts";
import { paint, print, printJson } from "../print/output.ts";
import { facts } from "../print/table.ts";
import { type Context, EXIT } from "../program/verb.ts";

/** What would be spawned for one agent, with secrets masked. */
interface DryInvocation extends Pick<Invocation, "argv" | "delivery"> {
  cwd: string;
  /** What it could touch, and the names of the variables that it would get. */
  sandbox?: Omit<Policy, "unixSockets" | "stateFolder" | "home" | "agent"> & {
    unix_sockets: boolean;
    variables: string[];
  };
}

interface DryRun extends DryInvocation {
  /** A loop has one for each role, and shows its first role's as its own. */
  roles?: (DryInvocation & { role: RoleName; prompt: string })[];
  /** Only when the prompt that would be sent differs from what the user wrote. */
  prompt?: string;
  context?: string[];
  on_success?: string[];
  /** With a runner: the Pod that would be created. */
  pod?: Manifest;
}

/** Stands where a real run has its number. */
const RUN_ID = "RUN";
/** Stands where a real run has its data, since a dry run starts nothing. */
const DATA = "…";

async function planDryRun({ store, catalog }: Workspace, harness: OneShot, input: RunInput = {}): Promise<DryRun> {
  const { loop, runner } = harness;
  const workdir = harness.hasOwnFolder ? store.ownFolderOf(RUN_ID) : harness.workdir;
  const facts: RunFacts = {
    ...{ harness, input, folder: store.runFolder(RUN_ID) },
    run: { id: RUN_ID, trigger: "manual", startedAt: Date.now() },
    findings: { branch: harness.worktree && freeBranch(harness.name, RUN_ID, []) },
  };
  const { variables, declared, mask } = environmentOf(harness);
  const env = { ...(runner ? { HOME: `${ROOT}/home`, ...declared } : variables), ...inputVariablesOf(facts) };
  const allowance = allowanceOf({ store, settings: catalog.settings, now: Date.now() }, harness, 0);
  const prefix = harness.worktree ? await prefixOf(git, workdir).catch(() => "") : "";
  const cwd = runner ? podCwdOf(prefix) : harness.worktree ? resolve(store.worktreeOf(RUN_ID), prefix) : workdir;
  const there = runner ? outboundOf(facts.folder, []).inPod : (text: string): string => text;
  const invoke = async (agent: Agent, text: string | null, role?: RoleName): Promise<DryInvocation> => {
    const prompt = text === null ? null : { text, path: facts.folder.prompt, hasAdditions: text !== written };
    const request = { harness, agent, runId: RUN_ID, cwd, env, prompt, allowance, paths: store };
    const { argv, delivery } = await buildInvocation({ ...request, values: placeholderValues(facts) });
    if (!harness.sandbox) return { argv: argv.map(there).map(mask), cwd, delivery };

    const tree = harness.worktree && { write: [store.worktreeOf(RUN_ID)], frozen: [] };
    const { settings, projects } = catalog;
    const preview = await previewPolicy({ ...request, settings, projects, program: argv[0] ?? "", tree, role });
    const { hidden, read, masked, write, frozen, domains, unixSockets } = preview.policy;
    const policy = { hidden, read, masked, write, frozen, domains };
    const sandbox = { ...policy, unix_sockets: unixSockets, variables: Object.keys(preview.env).sort() };
    return { argv: argv.map(mask), cwd, delivery, sandbox };
  };

  const written = harness.prompt && readPromptSource(harness, harness.prompt);
  const source = dataSourceOf(facts);
  const goal = written && composePrompt(facts, { text: written, data: source && { ...source, text: DATA } });
  const prompt = goal && toldOfMemory(facts, goal);
  const details = {
    ...(prompt && prompt !== written && { prompt: mask(there(prompt)) }),
    ...(harness.context && { context: expandCommand(facts, "context", harness.context).map(mask) }),
    ...(harness.onSuccess && { on_success: expandCommand(facts, "on_success", harness.onSuccess).map(mask) }),
    ...(runner && {
      pod: manifestOf(runner, identityOf(harness, { storeFolder: store.folder, runId: "run", tag: "tag" })),
    }),
  };
  if (!loop) return { ...(await invoke(harness.agent, prompt)), ...details };

  const situation = { loop, goal: goal ?? "", tick: 1, base: "HEAD", feedback: [] };
  const roles = [];
  for (const role of ROLE_NAMES) {
    const own = loop[role];
    if (!own) continue;
    const briefing = briefingFor(
      { ...facts, findings: { ...facts.findings, model: own.agent.model } },
      role,
      own,
      situation,
    );
    roles.push({ role, prompt: mask(there(briefing)), ...(await invoke(own.agent, briefing, role)) });
  }
  const [{ role: _, prompt: _briefing, ...first }] = roles as [(typeof roles)[number]];
  return { ...first, roles, ...details };
}

type Row = [label: string, value: string | undefined];

export async function dryRun(
  { json }: Context,
  workspace: Workspace,
  harness: OneShot,
  input?: RunInput,
): Promise<number> {
  const dry = await planDryRun(workspace, harness, input);
  if (json) printJson(dry);
  else print([...stepLines(dry), ...section("pod", dry.pod && asYaml(dry.pod)), ...section("prompt", dry.prompt)]);
  return EXIT.ok;
}

const heading = (text: string): string => paint("bold", `── ${text}`);

const section = (title: string, text: string | undefined): string[] =>
  text ? [heading(title), plain(text).trimEnd()] : [];

function stepLines(dry: DryRun): string[] {
  const [before, after] = [commandRow("context", dry.context), commandRow("on_success", dry.on_success)];
  if (!dry.roles) return facts([before, ...invocationRows(dry), after]);
  // Three whole briefings would bury the flags; --json has them.
  const short = (argv: string[]): string[] => argv.map((word) => abridge(word.replaceAll("\n", " "), 160));
  const roles = dry.roles.flatMap((each) => [
    heading(each.role),
    ...facts(invocationRows({ ...each, argv: short(each.argv) })),
  ]);
  return [...facts([before, after]), ...roles];
}

const commandRow = (label: string, argv: string[] | undefined): Row => [label, argv && plain(shellWords(argv))];

function invocationRows({ argv, cwd, delivery, sandbox }: DryInvocation): Row[] {
  return [
    commandRow("argv", argv),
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
    ["without tokens", list(policy.masked)],
    ["writable", list(policy.write)],
    ["read-only", list(policy.frozen)],
    ["domains", list(policy.domains)],
    ["unix sockets", policy.unix_sockets ? "allowed" : "refused"],
    ["variables", list(policy.variables)],
  ];
}
