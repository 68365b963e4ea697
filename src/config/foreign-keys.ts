/** Keys of the Go project's dialect that Harness does not have. Its files load unedited, unless that would be unsafe. */

export interface ForeignKeys {
  /** These only observe or tune, so each draws a warning. */
  ignored: string[];
  /** To go without one of these would change what runs, or lift a limit. Each is an error, with this remedy. */
  refused?: Record<string, string>;
}

export const IGNORED_REMEDY = "It belongs to the Go project of the same name, and can be removed.";

const IN_ANY_TABLE = ["backend", "tmux_socket", "harvest_trajectory", "mcp_allow", "otel_endpoint"];

/** By the table that they stand in. */
export const FOREIGN = {
  top: { ignored: ["channel", "telemetry", "mergetrain", "adapter", "skill_repo", "stable", "ledger", "model_api"] },
  harness: {
    ignored: [
      ...IN_ANY_TABLE,
      ...["hours_shutdown", "hours_shutdown_timeout", "stall_timeout", "stall_action", "untrusted_inline"],
      ...["transcripts", "export_telemetry", "skill_paths", "use_default_skill_paths", "workdir_retain"],
    ],
    refused: {
      source: "Write the harness's keys out here, or put them in a [preset.NAME] and name that in extends.",
      model_pin: "Use model, and fallback for the models that may stand in.",
      pre_run: "Use precondition, a command that runs first.",
      post_run: "Use on_success, a command that runs last.",
    },
  },
  server: {
    ignored: [...IN_ANY_TABLE, "enabled", "listen", "authorized_keys", "authorized_keys_file", "host_key", "key"],
  },
  daemon: {
    ignored: [
      ...IN_ANY_TABLE,
      ...["socket", "scrollback_bytes", "log_level", "log_file", "compress_logs", "memory_limit", "pprof_addr"],
    ],
  },
  budget: { ignored: ["day_starts", "group"] },
} satisfies Record<string, ForeignKeys>;

/** Its names for `[notify] events`, each with ours; null where Harness has no such event. */
export const FOREIGN_EVENTS = {
  run_failed: "failed",
  parked: "held",
  flapping: null,
  loop_stopped: null,
  session_rotated: null,
  intent_lost: null,
} as const;
