import { KINDS, kindCalled } from "../agents/kinds.ts";
import { FLAG_KINDS } from "../model/flags.ts";
import type { Keys } from "./fields.ts";
import { FOREIGN, FOREIGN_EVENTS, type ForeignKeys } from "./foreign-keys.ts";
import { FORGE_KEYS } from "./forge.ts";
import { METRICS_KEYS } from "./metrics.ts";
import { ALERT_EVENTS, ALERT_FORMATS } from "./notify.ts";
import { RUNNER_KEYS } from "./runner.ts";
import { SANDBOX_KEY } from "./sandbox.ts";
import * as is from "./value-types.ts";
import { LISTENER_KEYS, WEBHOOK_KEYS } from "./webhook.ts";

const anyKind = is.oneOf(KINDS);
const kind: typeof anyKind = {
  ...anyKind,
  schema: { enum: [...KINDS, "claude"] },
  read: kindCalled,
  remedy: (value) => (value === "omp" ? 'Run it with harness = "command" and an argv.' : anyKind.remedy?.(value)),
};

/** The keys that choose an agent. They are all that a fallback has. */
export const AGENT_KEYS = {
  harness: { type: kind, help: "Which agent CLI to run. May be left out when command is set" },
  command: { type: is.template, help: "The argv template of the command kind" },
  executable: { type: is.program, help: "The program to run instead of the adapter's own" },
  model: { type: is.filledText, needs: "prompt", help: "The model, as the CLI names it" },
  auto_accept: { type: is.flag, default: false, needs: "prompt", help: "Let the agent do anything without asking" },
  max_turns: {
    type: is.wholeNumber(0),
    default: 0,
    needs: "prompt",
    help: "Stop the agent after this many turns; 0 is no cap",
  },
  extra_args: { type: is.strings, needs: "prompt", help: "More arguments for the CLI" },
  allowed_tools: { type: is.listOf(is.filledText), needs: "prompt", help: "The tools that the agent may use" },
  mcp_config: { type: is.path, needs: "prompt", help: "A JSON file of the only MCP servers that the agent gets" },
} satisfies Keys;

const { harness, command, executable, ...AGENT_OPTIONS } = AGENT_KEYS;

/** The keys that choose an agent and tell it what to do. A loop's role may set them for itself. */
export const ROLE_KEYS = {
  ...{ harness, command, executable },
  prompt: { type: is.filledText, help: "The prompt, kept as written" },
  prompt_file: { type: is.path, help: "A file that holds the prompt, read at each run" },
  ...AGENT_OPTIONS,
  fallback: {
    type: is.tables,
    keys: AGENT_KEYS,
    needs: "prompt",
    help: "The agent, or agents in turn, to take over at a usage limit or a lost login",
  },
} satisfies Keys;

export const LOOP_KEYS = {
  max_ticks: { type: is.wholeNumber(1, 1000), default: 5, help: "Give up after this many ticks" },
  allowed_paths: { type: is.listOf(is.filledText), help: "Globs that every changed file must match" },
  forbidden_paths: { type: is.listOf(is.filledText), help: "Globs that no changed file may match" },
  max_files: { type: is.wholeNumber(1), help: "The most files that the run may change" },
  max_lines: { type: is.wholeNumber(1), help: "The most lines that the run may add and delete" },
  implement: { type: is.table, keys: ROLE_KEYS, help: "The role that does the work" },
  verify: { type: is.table, keys: ROLE_KEYS, help: "The role that judges the work" },
  orchestrate: {
    type: is.tableOrFlag,
    keys: ROLE_KEYS,
    help: "The role that steers after a failed tick; false leaves it out",
  },
} satisfies Keys;

export const HARNESS_KEYS = {
  extends: { type: is.names, help: "The presets whose keys it starts from; a later one wins" },
  ...ROLE_KEYS,
  prompt_template: { type: is.filledText, help: "The prompt, with its {{…}} placeholders filled in" },
  prompt_template_file: { type: is.path, help: "A file that holds such a template, read at each run" },
  argv: { type: is.argv, help: "The whole process of the command kind, with {{…}} placeholders" },
  description: { type: is.text, help: "Shown in lists" },
  workdir: { type: is.path, help: "The folder to run in" },
  env: { type: is.variables, secret: true, help: "Variables for the child; never shown or stored" },
  env_file: { type: is.paths, help: "Files of NAME=value lines, read at each start" },
  unset_env: { type: is.strings, help: "Inherited variables to withhold from the child" },
  operating_hours: { type: is.filledText, help: "The weekly windows in which it may run" },
  plain_env: { type: is.strings, help: "Variables of env and env_file whose values are not secret" },
  notify: { type: is.listOf(is.oneOf(ALERT_EVENTS)), help: "The events to send for it, in place of [notify] events" },
  quiet: { type: is.flag, default: true, needs: "prompt", help: "false shows the run's activity in serve's pane" },
  prompt_delivery: {
    type: is.oneOf(["auto", "argv", "stdin", "file"]),
    default: "auto",
    needs: "prompt",
    help: "How the prompt reaches the CLI",
  },
  system_prompt_file: { type: is.path, needs: "prompt", help: "A file to append to the agent's system prompt" },
  introspect: { type: is.flag, default: false, needs: "prompt", help: "Tell the agent where Harness's own source is" },
  schedule: { type: is.filledText, needs: "oneshot", help: "A cron expression, @daily and kin, or @every DURATION" },
  timezone: {
    type: is.filledText,
    needs: "oneshot",
    help: "The IANA time zone of schedule and operating_hours; local when left out",
  },
  catch_up: { type: is.flag, default: false, needs: "oneshot", help: "Run once for slots missed while asleep or down" },
  after: { type: is.names, needs: "oneshot", help: "Run after each success of these harnesses" },
  watch: { type: is.path, needs: "oneshot", help: "Run for each new or changed file that matches this glob" },
  triggers: { type: is.strings, needs: "oneshot", help: 'The webhooks that fire it, each as "webhook.NAME"' },
  issues: {
    type: is.filledText,
    needs: "prompt",
    help: "Each open issue with this label is a task; implies pull_request",
  },
  max_queued: {
    type: is.wholeNumber(1, 1e6),
    default: 100,
    needs: "oneshot",
    help: "The most tasks that may wait, in the queue or after a failure",
  },
  params: { type: is.variables, needs: "oneshot", help: 'Its parameters with their defaults; "" makes one required' },
  context: {
    type: is.scriptOrArgv,
    needs: "prompt",
    help: "Its output is appended to the prompt as data; none skips the run",
  },
  memory: {
    type: is.flag,
    default: false,
    needs: "oneshot",
    help: "Give it a folder that lasts from one success to the next",
  },
  on_overlap: {
    type: is.oneOf(["skip", "queue", "replace"]),
    default: "skip",
    needs: "oneshot",
    help: "What to do when the last run is still going",
  },
  max_parallel: {
    type: is.wholeNumber(1, 10_000),
    default: 1,
    needs: "oneshot",
    help: "How many of its runs may go at once, in worktrees or on a runner",
  },
  runs_on: { type: is.filledText, needs: "oneshot", help: "The runner that it runs on; this machine when left out" },
  timeout: { type: is.duration, default: "1h", needs: "oneshot", help: "Stop a run after this long; 0 is no limit" },
  idle_timeout: {
    type: is.duration,
    default: "0",
    needs: "oneshot",
    help: "Stop a run that prints nothing for this long; 0 is off",
  },
  precondition: {
    type: is.scriptOrArgv,
    needs: "oneshot",
    help: "Run first: exit 0 goes on, 1 skips the run, anything else fails it",
  },
  check: { type: is.scriptOrArgv, needs: "oneshot", help: "Run after a good run: a non-zero exit fails it" },
  outer_env_file: {
    type: is.paths,
    needs: "oneshot",
    help: "Files of NAME=value lines for precondition, context and on_success alone",
  },
  on_success: {
    type: is.scriptOrArgv,
    needs: "oneshot",
    help: "Run last, in workdir, after a run that passed its check",
  },
  retries: {
    type: is.wholeNumber(0, 100),
    default: 0,
    needs: "oneshot",
    help: "Further attempts after a fault that may pass",
  },
  retry_delay: {
    type: is.duration,
    default: "1m",
    needs: "oneshot",
    help: "The wait before the first retry; it doubles",
  },
  pause_after: {
    type: is.wholeNumber(0),
    default: 5,
    needs: "oneshot",
    help: "Pause the schedule after this many failures in a row; 0 is never",
  },
  allow_denials: {
    type: is.flag,
    default: false,
    needs: "prompt",
    help: "Do not fail a run because a tool call was denied",
  },
  max_cost_usd: { type: is.dollars, needs: "oneshot", help: "The most that one run may cost" },
  daily_cost_usd: { type: is.dollars, needs: "oneshot", help: "The most that this harness may cost in a local day" },
  weekly_cost_usd: { type: is.dollars, needs: "oneshot", help: "The most that it may cost in a week, from Monday" },
  monthly_cost_usd: { type: is.dollars, needs: "oneshot", help: "The most that it may cost in a calendar month" },
  max_runs_per_day: {
    type: is.wholeNumber(1),
    needs: "oneshot",
    help: "The most runs that it may start in a local day",
  },
  max_tokens: { type: is.wholeNumber(1), needs: "prompt", help: "The most tokens that one run may use" },
  quota_reserve: {
    type: is.wholeNumber(0, 100),
    needs: "prompt",
    help: "Start only by hand while less than this percentage of the subscription's week is left; 0 is off",
  },
  quota_group: {
    type: is.filledText,
    needs: "prompt",
    help: "Harnesses of one group are held together at a usage limit",
  },
  quota_backoff: {
    type: is.duration,
    default: "15m",
    needs: "prompt",
    help: "The first hold for a limit with no stated reset",
  },
  quota_backoff_max: { type: is.duration, default: "6h", needs: "prompt", help: "The longest such hold" },
  stale_after: {
    type: is.duration,
    default: "0",
    needs: "oneshot",
    help: "Alert after this long with no success; 0 is off",
  },
  keep_runs: { type: is.wholeNumber(1), default: 20, needs: "oneshot", help: "How many runs keep their logs" },
  worktree: {
    type: is.flag,
    default: false,
    needs: "oneshot",
    help: "Run in a fresh git worktree, on a branch of its own",
  },
  pull_request: {
    type: is.flag,
    default: false,
    needs: "oneshot",
    help: "Push each good branch and open a pull request; implies worktree",
  },
  worktree_base: {
    type: is.filledText,
    needs: "oneshot",
    help: "What the branch starts from; a remote's branch is fetched first",
  },
  max_unreviewed: {
    type: is.wholeNumber(1),
    needs: "oneshot",
    help: "Skip firings while this many branches wait for review",
  },
  worktree_setup: { type: is.scriptOrArgv, needs: "oneshot", help: "Run first in the fresh worktree" },
  proof: {
    type: is.flag,
    default: true,
    needs: "oneshot",
    help: "Run check on the base too, and with the base's tests",
  },
  test_paths: { type: is.listOf(is.filledText), needs: "oneshot", help: "Globs that tests match, for the proof" },
  allow_flags: { type: is.listOf(is.oneOf(FLAG_KINDS)), needs: "oneshot", help: "The kinds of flag that fail no run" },
  sandbox: SANDBOX_KEY,
  loop: { type: is.table, keys: LOOP_KEYS, needs: "prompt", help: "Work on the prompt as a goal, in verified ticks" },
  args: { type: is.strings, needs: "resident", help: "A resident's arguments; {workdir} is replaced" },
  enabled: { type: is.flag, default: false, help: "Start when serve starts" },
  restart: {
    type: is.oneOf(["no", "always", "unless-stopped", "on-failure"]),
    default: "always",
    help: "When a resident is started again",
  },
  restart_delay: { type: is.duration, default: 0, help: "The least wait before a resident is started again" },
} satisfies Keys;

/** A harness has one of these at most. */
export const PROMPT_KEYS = ["prompt", "prompt_file", "prompt_template", "prompt_template_file"] as const;

/** The user's own commands around the agent. */
export const STEP_KEYS = ["precondition", "context", "worktree_setup", "check", "on_success"] as const;

export const SERVER_KEYS = {
  harness_d: { type: is.path, help: "A folder of *.toml files that hold more [harness.*] tables" },
  ...LISTENER_KEYS,
  ...METRICS_KEYS,
} satisfies Keys;

export const DAEMON_KEYS = {
  watch_config: { type: is.flag, default: true, help: "Reload when a config file changes" },
  history: { type: is.duration, default: "365d", help: "How long run records are kept; 0 is for ever" },
  max_log_mb: { type: is.wholeNumber(1, 1e6), default: 64, help: "The most log that one run keeps" },
  scrollback: { type: is.wholeNumber(0, 100_000), default: 1000, help: "Lines kept of a resident's screen" },
  sandbox: { type: is.flag, default: true, help: "Confine each guarded harness that has no sandbox key" },
} satisfies Keys;

export const PRICE_KEYS = {
  input_per_mtok: { type: is.price, help: "Dollars for a million input tokens" },
  output_per_mtok: { type: is.price, help: "Dollars for a million output tokens" },
  cache_read_per_mtok: { type: is.price, help: "Dollars for a million input tokens read from the cache" },
  cache_write_per_mtok: { type: is.price, help: "Dollars for a million input tokens written to the cache" },
} satisfies Keys;

export const BUDGET_KEYS = {
  daily_cost_usd: { type: is.dollars, help: "The most that all harnesses together may cost in a local day" },
  weekly_cost_usd: { type: is.dollars, help: "The most that they may cost in a week, from Monday" },
  monthly_cost_usd: { type: is.dollars, help: "The most that they may cost in a calendar month" },
  quota_reserve: { type: is.wholeNumber(0, 100), help: "The quota_reserve of each harness that has none" },
  estimate: {
    type: is.flag,
    default: false,
    help: "Price the tokens of a CLI on a subscription too, from the built-in table",
  },
  max_concurrent: {
    type: is.wholeNumber(1),
    default: 4,
    help: "How many one-shots run at once on this machine; the rest queue in order",
  },
  prices: { type: is.table, each: PRICE_KEYS, help: "Prices by model, in place of the built-in table" },
} satisfies Keys;

export const NOTIFY_KEYS = {
  command: { type: is.argv, help: "A program that gets each event as JSON on stdin" },
  url: { type: is.url, secret: true, help: "A URL that gets each event as a POST" },
  format: { type: is.oneOf(ALERT_FORMATS), default: "json", help: "The body that the url's receiver wants" },
  heartbeat_url: { type: is.url, secret: true, help: "A URL to fetch each minute while serve works" },
  env_file: { type: is.paths, help: "Files that give ${NAME} in the two URLs its value" },
  events: {
    type: is.listOf(is.oneOf(ALERT_EVENTS, Object.keys(FOREIGN_EVENTS) as (keyof typeof FOREIGN_EVENTS)[])),
    help: "The events to send; all but success when left out",
  },
  digest: { type: is.filledText, help: "A schedule on which to send the digest" },
  cooldown: {
    type: is.duration,
    default: "15m",
    help: "The least time between two alerts of the same kind for a harness",
  },
  timeout: { type: is.duration, default: "15s", help: "How long a notifier may take" },
} satisfies Keys;

export const PROFILE_KEYS = {
  description: { type: is.text, help: "Shown in lists" },
  harnesses: { type: is.strings, help: "The members' names" },
  autostart: { type: is.flag, default: false, help: "Start the members when serve starts" },
} satisfies Keys;

export const PROJECT_KEYS = {
  name: { type: is.filledText, help: "The project's name; the folder's when left out" },
} satisfies Keys;

/** The tables of a config file. */
export const TOP_KEYS = {
  harness: { type: is.table, each: HARNESS_KEYS, help: "The harnesses, by name" },
  preset: { type: is.table, each: HARNESS_KEYS, help: "Keys for harnesses to share, by name" },
  tasks: { type: is.table, keys: HARNESS_KEYS, help: "A harness's keys, for the tasks of `harness add`" },
  server: { type: is.table, keys: SERVER_KEYS, help: "Where more harnesses are declared, and where serve listens" },
  webhook: { type: is.table, each: WEBHOOK_KEYS, help: "The webhooks that may fire harnesses, by name" },
  runner: { type: is.table, each: RUNNER_KEYS, help: "The clusters that harnesses may run on, by name" },
  forge: { type: is.table, each: FORGE_KEYS, help: "The forges that issues and pull requests are on, by host" },
  daemon: { type: is.table, keys: DAEMON_KEYS, help: "How serve behaves" },
  budget: { type: is.table, keys: BUDGET_KEYS, help: "Limits on all harnesses together" },
  notify: { type: is.table, keys: NOTIFY_KEYS, help: "Where alerts go" },
  profile: { type: is.table, each: PROFILE_KEYS, help: "Sets of harnesses that start together, by name" },
  project: { type: is.table, keys: PROJECT_KEYS, help: "Only in a project's file" },
} satisfies Keys;

/** A bare `[NAME]` table with a `harness` key is a harness under any name but these, even the name of another table. */
export const RESERVED_TABLES = [
  "harness",
  "server",
  "daemon",
  "budget",
  "notify",
  "profile",
  "project",
  "tasks",
  "forge",
];

/** What each table also takes, or refuses by name, of the Go project's dialect. */
export const FOREIGN_KEYS = new Map<Keys, ForeignKeys>([
  [TOP_KEYS, FOREIGN.top],
  [HARNESS_KEYS, FOREIGN.harness],
  [SERVER_KEYS, FOREIGN.server],
  [DAEMON_KEYS, FOREIGN.daemon],
  [BUDGET_KEYS, FOREIGN.budget],
]);
