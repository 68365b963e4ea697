/** Keys of the Go project's dialect that Harness does not have. Its files load unedited, unless that would be unsafe. */
import type { ForeignKey } from "./fields.ts";

type ForeignKeys = Record<string, ForeignKey>;

/** One that only observes or tunes draws a warning. */
const ignored = (
  names: string[],
  remedy = "Harness does not have that feature. The key can be removed.",
): ForeignKeys => Object.fromEntries(names.map((name) => [name, { isIgnored: true, remedy }]));

/** To go without one of these would change what runs, or lift a limit. */
const refused = (remedy: string): ForeignKey => ({ isIgnored: false, remedy });

const IN_ANY_TABLE = ignored(["backend", "tmux_socket", "harvest_trajectory", "mcp_allow", "otel_endpoint"]);

export const FOREIGN_HARNESS_KEYS: ForeignKeys = {
  ...IN_ANY_TABLE,
  ...ignored(["hours_shutdown", "hours_shutdown_timeout"], "A resident is stopped as soon as its operating_hours end."),
  ...ignored(["stall_timeout", "stall_action"], "To stop a run that has gone quiet, set idle_timeout."),
  ...ignored(["untrusted_inline"], "To put a sender's text in the prompt, use context."),
  ...ignored(["transcripts", "export_telemetry", "skill_paths", "use_default_skill_paths", "workdir_retain"]),
  source: refused("Write the harness's keys out here, or put them in a [preset.NAME] and name that in extends."),
  model_pin: refused("Use model, and fallback for the models that may stand in."),
  pre_run: refused("Use precondition, an argv that runs first."),
  post_run: refused("Use on_success, an argv that runs last."),
};

export const FOREIGN_SERVER_KEYS: ForeignKeys = {
  ...IN_ANY_TABLE,
  ...ignored(
    ["enabled", "listen", "authorized_keys", "authorized_keys_file", "host_key", "key"],
    "Harness has no SSH server; use `ssh -t HOST harness`. The key can be removed.",
  ),
};

export const FOREIGN_DAEMON_KEYS: ForeignKeys = {
  ...IN_ANY_TABLE,
  ...ignored(["socket"], "Use --socket or HARNESS_SOCKET."),
  ...ignored(["scrollback_bytes"], "Set scrollback, in lines."),
  ...ignored(["log_level", "log_file", "compress_logs", "memory_limit", "pprof_addr"]),
};

export const FOREIGN_BUDGET_KEYS: ForeignKeys = {
  ...ignored(["day_starts"], "A day starts at local midnight."),
  ...ignored(["group"], "Set caps on each harness, or on all of them in [budget]."),
};

export const FOREIGN_TABLES: ForeignKeys = {
  ...ignored(["channel"], "Harness has no channels. A webhook, watch or after can fire a harness."),
  ...ignored(
    ["telemetry", "mergetrain", "adapter", "skill_repo", "stable", "ledger", "model_api"],
    "Harness does not have that feature. The table can be removed.",
  ),
};

/** Its names for `[notify] events`, each with ours; null where Harness has no such event. */
export const FOREIGN_EVENTS = {
  run_failed: "failed",
  parked: "held",
  flapping: null,
  loop_stopped: null,
  session_rotated: null,
  intent_lost: null,
} as const;
