import { type Agent, obstacleInArgv } from "../../agents/invocation.ts";
import type { AgentKind } from "../../agents/kinds.ts";
import { ADAPTERS } from "../../agents/kinds.ts";
import { SECOND } from "../../text/duration.ts";
import { DEFAULT_BASE } from "../forge.ts";
import { STEP_KEYS } from "../keys.ts";
import { BACKLOG_RESERVE, isGuarded, type OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import { reportTo } from "../problem.ts";
import { checkAgent, readAgent, readOptions, wantsDefaultCommand } from "./agent.ts";
import { checkArgv } from "./argv.ts";
import { checkPromptTokens, checkShellScripts } from "./command.ts";
import type { CommonPart, HarnessContext, HarnessFields } from "./context.ts";
import { hasWorktree, opensPulls } from "./context.ts";
import { readFallbacks } from "./fallback.ts";
import { checkGlobs, readLoop } from "./loop.ts";
import { checkPlaceholders } from "./placeholders.ts";
import { checkPromptFile, readHarnessPrompt } from "./prompt.ts";
import { readPlacement } from "./runner.ts";
import { readSandbox } from "./sandbox.ts";
import { readSchedule } from "./schedule.ts";
import { capsOf } from "./settings.ts";
import { SOURCE_KEYS } from "./shape.ts";
import { readParams, readSources } from "./sources.ts";

// biome-ignore format: it reads by groups
const USUAL_TESTS = [
  "test/", "tests/", "__tests__/", "spec/", "testdata/", "__snapshots__/",
  "test.*", "tests.py", "test_*.py", "*.test.*", "*.spec.*", "*_test.*", "*_spec.rb", "*Test.java", "*Tests.cs",
].map((glob) => `**/${glob}`);

export function readOneShot(
  common: CommonPart,
  kind: AgentKind,
  fields: HarnessFields,
  context: HarnessContext,
): OneShot {
  const { values, has, at } = fields;
  const { report } = context;
  const agent = readMainAgent(kind, fields, report);
  checkAgent(agent, fields, report);
  if (agent.kind !== "command") checkDelivery(agent, fields, report);
  else if (values.command?.length || wantsDefaultCommand(fields)) checkPromptTokens(agent, fields, report);
  checkArgv(values.argv ?? [], at("argv"), report);
  for (const key of STEP_KEYS) {
    if (Array.isArray(values[key])) checkArgv(values[key], at(key), report, `write ${key} as one string`);
  }
  if (values.system_prompt_file) {
    checkPromptFile("system_prompt_file", values.system_prompt_file, at("system_prompt_file"), context);
  }
  checkCombinations(fields, report);
  const fallbacks = readFallbacks(fields, agent, context);

  const restarts = has("restart") && values.restart === "on-failure";
  const inWorktree = hasWorktree(fields);
  const pullRequest = opensPulls(fields);
  const takesIssues = has("issues");
  const base = values.worktree_base ?? (pullRequest ? DEFAULT_BASE : null);
  const written = {
    ...common,
    mode: "oneshot",
    agent,
    fallbacks,
    prompt: readHarnessPrompt(fields, context),
    systemPromptFile: values.system_prompt_file ?? null,
    introspect: values.introspect,
    quiet: values.quiet,
    autostart: has("enabled") ? values.enabled : null,
    schedule: readSchedule(fields, report),
    catchUp: values.catch_up,
    ...readSources(common.name, fields, report),
    maxQueued: values.max_queued,
    params: readParams(fields, report),
    context: asArgv(values.context),
    memory: values.memory,
    hasOverlapRule: has("on_overlap"),
    onOverlap: values.on_overlap,
    timeoutMs: values.timeout,
    idleTimeoutMs: values.idle_timeout,
    precondition: asArgv(values.precondition),
    check: asArgv(values.check),
    onSuccess: asArgv(values.on_success),
    outerEnvFiles: values.outer_env_file ?? [],
    retries: restarts && !has("retries") ? 2 : values.retries,
    retryDelayMs: has("restart_delay") && !has("retry_delay") ? values.restart_delay : values.retry_delay,
    pauseAfter: takesIssues && !has("pause_after") ? 0 : values.pause_after,
    allowDenials: values.allow_denials,
    maxCostUsd: values.max_cost_usd ?? null,
    maxTokens: values.max_tokens ?? null,
    caps: capsOf(values),
    maxRunsPerDay: values.max_runs_per_day ?? (takesIssues ? 30 : null),
    quotaReserve: values.quota_reserve ?? null,
    defaultReserve: takesIssues ? BACKLOG_RESERVE : 0,
    billingVariables: billingVariablesSet(common, context),
    quotaGroup: values.quota_group ?? null,
    quotaBackoffMs: values.quota_backoff,
    quotaBackoffMaxMs: Math.max(values.quota_backoff_max, has("quota_backoff_max") ? 0 : values.quota_backoff),
    staleAfterMs: values.stale_after,
    maxUnreviewed: values.max_unreviewed ?? (pullRequest && has("schedule") && !takesIssues ? 1 : null),
    keepRuns: values.keep_runs,
    worktree: inWorktree ? { setup: asArgv(values.worktree_setup), base } : null,
    pullRequest,
    testPaths: values.proof ? (values.test_paths ?? USUAL_TESTS) : null,
    allowFlags: values.allow_flags ?? [],
    ...readPlacement(fields, context),
    loop: values.loop ? readLoop(values.loop, { agent, fallbacks }, { ...context, place: at("loop") }) : null,
  } satisfies Partial<OneShot>;
  const guarded = isGuarded(written);
  // A Pod confines its run, and has a folder for it.
  const isGuardedHere = guarded && !has("runs_on");
  const hasOwnFolder = isGuardedHere && !inWorktree && !has("workdir");
  const isConfined = Boolean(values.sandbox ?? (isGuardedHere && context.confinesGuarded));
  const sandbox = isConfined ? readSandbox(fields, hasOwnFolder ? null : common.workdir, context) : null;
  const harness: OneShot = { ...written, guarded, hasOwnFolder, sandbox };
  checkShellScripts(harness, fields, report);
  checkPlaceholders(harness, fields, context);
  return harness;
}

const BILLING_VARIABLES = [...new Set(Object.values(ADAPTERS).flatMap((adapter) => adapter.billingVariables))];

function billingVariablesSet({ env, envFiles, unsetEnv }: CommonPart, { files, place }: HarnessContext): string[] {
  // `reportCautions` tells of what is wrong with these files.
  const fromFiles = files.envFiles(envFiles, { place, report: reportTo([]) }, { severity: "warning", remedy: "" });
  // The sources are not merged, since many harnesses may share one large file.
  const declared = (name: string): string | undefined => [...fromFiles, env].findLast((each) => name in each)?.[name];
  return BILLING_VARIABLES.filter((name) => declared(name) ?? (!unsetEnv.includes(name) && process.env[name]));
}

const asArgv = (command: string | string[] | undefined): string[] | null =>
  typeof command === "string" ? ["sh", "-ec", command] : (command ?? null);

function readMainAgent(kind: AgentKind, fields: HarnessFields, report: Report): Agent {
  const { values, has } = fields;
  const delivery = values.prompt_delivery;
  if (kind !== "command" || !has("argv")) return { ...readAgent(kind, fields, report), delivery };
  const [program = "", ...args] = values.argv ?? [];
  const template = [values.executable ?? program, ...args];
  return { ...readOptions(fields), delivery, kind, template, hasPlaceholders: true };
}

/** A prompt file may change before it runs, so for one only a CLI that takes no prompt at all in argv is known now. */
function checkDelivery(agent: Agent, { values, at }: HarnessFields, report: Report): void {
  if (agent.delivery === "file") {
    const message = `prompt_delivery = "file" is for a command, and ${agent.kind} takes no prompt from a file`;
    report.error(at("prompt_delivery"), message, 'Use "stdin" to keep the prompt out of argv.');
  }
  const obstacle = agent.delivery === "argv" && obstacleInArgv(agent, values.prompt ?? "any text");
  if (!obstacle) return;
  const message = `every run will fail, since the prompt cannot go in argv: ${obstacle}`;
  report.warning(at("prompt_delivery"), message, "Remove prompt_delivery.");
}

function checkCombinations(fields: HarnessFields, report: Report): void {
  const { values, has, at } = fields;
  if (has("restart") && (values.restart === "always" || values.restart === "unless-stopped")) {
    report.error(
      at("restart"),
      `a one-shot cannot have restart = "${values.restart}"`,
      "Use schedule to repeat it, or retries.",
    );
  }
  for (const path of values.outer_env_file?.filter((each) => values.env_file?.includes(each)) ?? [])
    report.error(at("outer_env_file"), `the agent would get ${path}, since env_file names it too`, "Keep one of them.");
  if (has("restart_delay") && has("retry_delay")) {
    report.warning(at("restart_delay"), "restart_delay has no effect beside retry_delay", "Remove it.");
  }
  if (has("schedule") && has("enabled")) {
    if (values.enabled)
      report.error(
        at("enabled"),
        "enabled = true cannot stand beside schedule",
        "Remove enabled: a schedule is armed without it.",
      );
    else
      report.warning(
        at("enabled"),
        "enabled = false leaves the schedule armed",
        "To stop it firing, use `harness pause`.",
      );
  }
  const source = SOURCE_KEYS.find(has);
  if (source && !has("schedule") && has("enabled") && !values.enabled)
    report.warning(at("enabled"), `enabled = false leaves ${source} armed`, "To stop it firing, use `harness pause`.");
  for (const key of ["timezone", "catch_up"] as const) {
    if (has(key) && !has("schedule") && !(key === "timezone" && has("operating_hours")))
      report.warning(at(key), `${key} has no effect without schedule`, "Set schedule, or remove it.");
  }
  if (has("loop") && has("worktree") && !values.worktree) {
    report.error(at("worktree"), "a loop always runs in a worktree", "Remove worktree = false.");
  } else if (opensPulls(fields) && has("worktree") && !values.worktree)
    report.error(at("worktree"), "a pull request needs a worktree", "Remove worktree = false.");
  if (has("issues") && has("pull_request") && !values.pull_request)
    report.error(at("pull_request"), "issues always opens pull requests", "Remove pull_request = false.");
  for (const key of [
    "worktree_setup",
    "worktree_base",
    "max_unreviewed",
    "proof",
    "test_paths",
    "allow_flags",
  ] as const) {
    if (has(key) && !hasWorktree(fields)) report.error(at(key), `${key} needs a worktree`, "Set worktree = true.");
  }
  checkGlobs("test_paths", values.test_paths, at("test_paths"), report);
  if (values.test_paths?.length === 0)
    report.error(at("test_paths"), "test_paths is empty", "Add a glob, or set proof = false.");
  if (has("test_paths") && !(values.proof && has("check")))
    report.warning(at("test_paths"), "test_paths has no effect without check, or with proof = false", "Remove it.");
  if (values.worktree_base?.startsWith("-"))
    report.error(
      at("worktree_base"),
      "worktree_base cannot start with a dash",
      'Name a branch, such as "origin/main".',
    );
  for (const key of ["quota_backoff", "quota_backoff_max"] as const) {
    if (values[key] < SECOND) report.error(at(key), `${key} must be a second or more`, 'Set one such as "15m".');
  }
}
