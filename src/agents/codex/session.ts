/** codex tells of its subscription only in the file of its session. */
import { basename, join } from "node:path";
import { type QuotaWindow, WINDOW_LENGTHS } from "../../model/quota.ts";
import { pathsIn } from "../../platform/files.ts";
import { MINUTE } from "../../text/duration.ts";
import type { Adapter, AgentEvent, Json } from "../adapter.ts";
import { number, text } from "../json.ts";
import { quotaEvents } from "../quota.ts";
import { underHome } from "../settings.ts";

const numbered = (folder: string): string[] => pathsIn(folder).filter((path) => /^\d+$/.test(basename(path)));

export const sessionFile: Adapter["sessionFile"] = {
  folder: (env) => join(env.CODEX_HOME || underHome(env, ".codex"), "sessions"),
  find(folder, id) {
    // A continued session stays under the year, month and day on which it began.
    for (const day of numbered(folder).flatMap(numbered).flatMap(numbered).sort().reverse()) {
      const file = pathsIn(day).find((path) => path.endsWith(`-${id}.jsonl`));
      if (file) return file;
    }
    return undefined;
  },
};

const NAMES = Object.keys(WINDOW_LENGTHS) as QuotaWindow["name"][];

/** A record's own time counts, since the file of a continued session begins with old readings. */
export function readSide({ payload, timestamp }: Json): AgentEvent[] {
  const limits = text(payload?.type) === "token_count" ? payload?.rate_limits : undefined;
  const readAt = Date.parse(text(timestamp));
  // A model may have a limit of its own, under another id.
  if (!readAt || (text(limits?.limit_id) || "codex") !== "codex") return [];
  return [limits?.primary, limits?.secondary].flatMap((window) => {
    const name = NAMES.find((each) => WINDOW_LENGTHS[each] / MINUTE === number(window?.window_minutes));
    return quotaEvents(name, number(window?.used_percent), window?.resets_at, readAt);
  });
}
