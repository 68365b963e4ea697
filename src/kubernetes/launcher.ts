/** Runs a step in a Pod, under the same keeper as on this machine. */
import { packTar, type TarSource } from "modern-tar/fs";
import { MIB } from "../platform/files.ts";
import { TAG_VARIABLE } from "../platform/process-tree.ts";
import { gateLine, keeperArgs, prepareFiles } from "../run/launch/keeper.ts";
import type { Launcher, StepSpec } from "../run/launch/launcher.ts";
import { shellQuote } from "../text/plain.ts";
import { ROOT } from "./manifest.ts";
import { type Pod, PodEnded } from "./pod.ts";
import { type PodHandle, PodProcess } from "./process.ts";

/** A log in the Pod is never cut, as its copy here is. Past this size the program is slowed down. */
const LARGE_LOG = 256 * MIB;
export const NOT_IN_POD = "was not found in the Pod";

/**
 * `parcel` is what the step needs in the Pod; see scripts/parcels.sh. `flush` puts the step's record on the disk, since the
 * Pod outlives a power cut here. The paths in a `StepSpec` are the Pod's, but for its `files`.
 */
export function inPod(pod: Pod, parcel: TarSource[] = [], flush?: () => Promise<void>): Launcher {
  return {
    async start(spec, record) {
      const handle: PodHandle = { pod: pod.name, attempt: crypto.randomUUID(), tag: spec.tag };
      prepareFiles(spec.files);
      // The program has no path on this machine.
      record(handle, "");
      await flush?.();
      const sources: TarSource[] = [
        { type: "content", target: "run/", content: "" },
        { type: "content", target: "run/side/logs/", content: "" },
        ...parcel,
        { type: "content", target: "command", content: commandFor(spec, handle), mode: 0o600 },
        { type: "content", target: "whole", content: "" },
      ];
      await pod.call({ args: () => ["start", handle.attempt], input: () => packTar(sources) });
      return new PodProcess(pod, handle, spec.files);
    },

    async adopt(stored, files) {
      const handle = stored as PodHandle;
      const process = new PodProcess(pod, handle, files);
      // A step may have run in a Pod that has ended since.
      const report = await pod.call({ args: () => ["adopt", handle.attempt] }).catch((error) => {
        if (error instanceof PodEnded) return "exit";
        throw error;
      });
      process.hear(report.trim());
      return { process, started: report.trim() !== "unstarted" };
    },
  };
}

/** A script that starts the keeper. It travels on stdin and removes itself, so no variable is in any argv or stays on a disk. */
function commandFor(spec: StepSpec, { attempt, tag }: PodHandle): string {
  const folder = `${ROOT}/steps/${attempt}`;
  const files = { ...spec.files, stdout: `${folder}/stdout`, stderr: `${folder}/stderr`, exit: `${folder}/exit` };
  const keeper = keeperArgs({ ...spec, files, maxLogBytes: Math.max(LARGE_LOG, spec.maxLogBytes) }, "/usr/bin:/bin");
  const variables = Object.entries({ ...spec.env, [TAG_VARIABLE]: tag }).filter(([name]) =>
    /^[A-Za-z_]\w*$/.test(name),
  );
  const [program = ""] = spec.argv;
  return [
    `set -e; rm "$0"; : >${files.stdout}; : >${files.stderr}`,
    `mkdir -p ${shellQuote(spec.cwd)}; cd ${shellQuote(spec.cwd)}`,
    ...variables.map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `command -v -- ${shellQuote(program)} >/dev/null || { printf '"%s" ${NOT_IN_POD} (PATH is %s)\\n' ${shellQuote(program)} "$PATH" >&2; exit 1; }`,
    // With `&` the step would ignore SIGINT, and so would all that it starts. It ends this shell's wait instead.
    `echo ${gateLine(spec).trim()} | /bin/sh -c 'echo $$ >${folder}/keeper; kill -KILL $0; exec /bin/sh "$@"' $$ ${keeper.map(shellQuote).join(" ")} >/dev/null 2>&1\n`,
  ].join("\n");
}
