/** Which residents should run, and what follows when one ends. */
import type { Profile, Resident } from "../config/model.ts";
import type { ResidentRecord } from "../store/residents.ts";
import { doubled, MINUTE, SECOND } from "../text/duration.ts";

/** A life this long shows that the resident works, and wipes out what came before. */
export const STEADY = 5 * MINUTE;
export const MOST_FAILED_RESTARTS = 5;
const FIRST_BACKOFF = SECOND;
const LONGEST_BACKOFF = 30 * SECOND;

/** Counts in a row, since the last steady life or start by hand. */
export interface Streak {
  exits: number;
  failures: number;
}

export const NO_STREAK: Streak = { exits: 0, failures: 0 };

export type NextState = { streak: Streak } & (
  | { state: "restarting"; delayMs: number }
  | { state: "stopped" | "failed" }
);

export function afterExit(
  { restart, restartDelayMs }: Pick<Resident, "restart" | "restartDelayMs">,
  earlier: Streak,
  life: { failed: boolean; lastedMs: number },
): NextState {
  const { exits, failures } = life.lastedMs >= STEADY ? NO_STREAK : earlier;
  const streak = { exits: exits + 1, failures: life.failed ? failures + 1 : 0 };
  if (restart === "no" || (restart === "on-failure" && !life.failed))
    return { streak, state: life.failed ? "failed" : "stopped" };
  // The first failure of a streak was not that of a restart.
  if (streak.failures > MOST_FAILED_RESTARTS) return { streak, state: "failed" };
  const delayMs = Math.max(restartDelayMs, doubled(FIRST_BACKOFF, exits, LONGEST_BACKOFF));
  return { streak, state: "restarting", delayMs };
}

/** The one that the user chose, for as long as the config has it; else the one that autostarts. */
export function activeProfile(profiles: Profile[], chosen: string | undefined): Profile | undefined {
  return profiles.find((profile) => profile.name === chosen) ?? profiles.find((profile) => profile.autostart);
}

/** Whether it would run if nobody had started or stopped it by hand. */
export function runsByDefault({ name, enabled }: Resident, profile: Profile | undefined): boolean {
  return enabled ?? profile?.harnesses.includes(name) ?? false;
}

type Wish = ResidentRecord["wish"];

/** What to remember of a start or stop by hand: nothing, when it only agrees with the config. */
export function wishFor(action: "start" | "stop", resident: Resident, profile: Profile | undefined): Wish {
  return runsByDefault(resident, profile) === (action === "start") ? null : { action, enabled: resident.enabled };
}

/** Editing `enabled` overrides an earlier manual start or stop. */
export function standingWish(wish: Wish, { enabled }: Resident): Wish {
  return wish?.enabled === enabled ? wish : null;
}
