/** The few lines of `sh` under which a step runs, so that it needs no Harness process to finish. */

import { readFileSync, writeFileSync } from "node:fs";
import { PRIVATE_FILE, statOf } from "../../platform/files.ts";
import { TAG_VARIABLE } from "../../platform/process-tree.ts";
import type { StepFiles } from "../../store/run-folder.ts";
import { SECOND } from "../../text/duration.ts";
import type { ExitStatus, StepSpec } from "./launcher.ts";

/** What the exit file holds until the keeper empties it, which is the last thing that it does before the start. */
const NOT_STARTED = "not started\n";
/** Added to the name of the exit file, for a file that says that the keeper itself ended the step. */
const OVERDUE = ".overdue";
const BLOCK = 64 * 1024;

/**
 * - It starts nothing until it reads a line, so a crash of ours before the step is in the journal leaves no stray.
 * - It outlasts the signals meant for the program, and writes the exit status to the exit file and to its own stdout.
 * - The program writes to pipes, since `> /dev/stderr` would truncate a file. A relay copies each pipe to its log, and
 *   slows down while that log is over its limit, which holds a flood back until the watcher has cut the log.
 * - That first line, and each later one, is the seconds that the step has left; an empty one is no limit. Once its input
 *   ends, as when Harness dies, `timer` counts them down, in steps so that a machine's sleep does not count. It then ends
 *   its own process group, and whatever else has the step's tag.
 *
 * The script is constant: paths and argv reach it as arguments and are never parsed.
 *
 * | Argument | Is                                  | Descriptor | Leads to                                        |
 * | -------- | ----------------------------------- | ---------- | ----------------------------------------------- |
 * | $1       | the program's stdin                 | 3          | the stdout pipe; in a relay, that relay's log   |
 * | $2, $3   | the logs of stdout and stderr       | 4, 5       | the logs of stdout and stderr                   |
 * | $4       | the exit file                       | 6          | the exit file                                   |
 * | $5, $6   | a log's limit; blocks between looks | 7          | the keeper's first stdout, which Harness reads  |
 * | $7       | the tools' PATH; argv follows       | 8          | the keeper's stdin, on its way to the timer     |
 *
 * `relay` takes a log, and then $5, $6 and $7.
 */
const KEEPER = `trap : TERM INT HUP
read -r HARNESS_GATE || exit 125
exec 4>>"$2" 5>>"$3" 6>"$4" 7>&1 8<&0 >/dev/null
timer() {
  trap '' TERM INT HUP
  export PATH="$2"; left=$HARNESS_GATE
  while read -r line; do left=$line; done
  trap - TERM
  while [ ! -s "$1" ] && [ $left -gt 0 ]; do sleep 1 || [ $? -gt 128 ] || return; left=$((left - 1)); done
  [ ! -s "$1" ] || return
  true >"$1${OVERDUE}"
  trap '' TERM; signal TERM; trap - TERM; sleep 10
  [ -s "$1" ] || echo 137 >"$1"
  signal KILL
}
signal() {
  read -r _ _ _ _ group _ </proc/$$/stat
  grep -lsxzF "${TAG_VARIABLE}=$${TAG_VARIABLE}" /proc/[0-9]*/environ | while IFS=/ read -r _ _ pid _; do
    # A member of the group must not get the signal twice.
    [ -e /proc/$pid ] && ! grep -qs ") . [0-9]* $group " /proc/$pid/stat && kill -$1 $pid
  done
  kill -$1 0
}
if [ -n "$HARNESS_GATE" ]; then (exec <&8 2>/dev/null 4>&- 5>&- 6>&- 7>&-; timer "$4" "$7") & fi
exec 8<&-
relay() {
  trap '' TERM INT HUP
  cd /; export PATH="$4" LC_ALL=C; blocks=$3
  while :; do
    copied=$(dd bs=${BLOCK} count=$blocks 2>&1 >&3)
    # Status 1 is a full disk, which costs one block and not the program. Fewer blocks than asked for is the end.
    status=$?; copied=\${copied%% records in*}
    [ $status = 1 ] || { [ $status = 0 ] && [ $((\${copied##*[!0-9+]})) = $blocks ]; } || return
    if [ $(wc -c <"$1") -gt $2 ]; then blocks=4; sleep 0.05; else blocks=$3; fi
  done
}
{ trap : TERM INT HUP
  { trap : TERM INT HUP
    (exec 2>&1 >&3 <"$1" 3>&- 4>&- 5>&- 6>&- 7>&-; shift 7; exec "$@")
    set -- $?; echo $1 >&6; echo $1 >&7
  } | relay "$3" "$5" "$6" "$7" 3>&5
} 3>&1 | relay "$2" "$5" "$6" "$7" 3>&4`;

/** Makes the step's files, which the shell would make with the user's umask. */
export function prepareFiles({ stdout, stderr, exit }: StepFiles): void {
  for (const path of [stdout, stderr]) writeFileSync(path, "", { mode: PRIVATE_FILE });
  writeFileSync(exit, NOT_STARTED, { mode: PRIVATE_FILE });
}

/** The arguments for `sh`. `toolPath` is the PATH on which it finds `dd`, `grep`, `wc` and `sleep`. */
export function keeperArgs({ argv, stdin, files, maxLogBytes }: StepSpec, toolPath: string): string[] {
  const blocksPerRound = Math.min(Math.max(Math.floor(maxLogBytes / 8 / BLOCK), 4), 256);
  const limits = [Math.ceil(maxLogBytes), blocksPerRound].map(String);
  return ["-c", KEEPER, "harness-keeper", stdin, files.stdout, files.stderr, files.exit, ...limits, toolPath, ...argv];
}

/** What the keeper has written down. Undefined while the program runs, and for ever if the keeper was killed. */
export function recordedExit({ exit }: StepFiles): ExitStatus | "not started" | undefined {
  const stats = statOf(exit);
  const text = stats?.size ? readFileSync(exit, "utf8") : "";
  if (!stats || text === "") return undefined;
  return text === NOT_STARTED ? "not started" : { code: Number(text), at: Math.round(stats.mtimeMs) };
}

/** A line for the keeper's stdin. It allows a little more time, so that a watcher, which knows more, acts first. */
export const timeLeftLine = (ms: number): string => `${Math.max(0, Math.ceil(ms / SECOND)) + 1}\n`;

export const gateLine = ({ limitMs }: StepSpec): string => (limitMs > 0 ? timeLeftLine(limitMs) : "\n");

export const wasOverdue = ({ exit }: StepFiles): boolean => statOf(exit + OVERDUE) !== undefined;
