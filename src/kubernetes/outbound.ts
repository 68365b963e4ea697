/** The files of Harness's own that a step in a Pod is given, and what their paths become there. */
import { readFileSync } from "node:fs";
import { basename, relative } from "node:path";
import type { TarSource } from "modern-tar/fs";
import { statOf } from "../platform/files.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { ROOT } from "./manifest.ts";

export interface Outbound {
  /** Text that names those files, as it is to read in the Pod. */
  inPod(text: string): string;
  parcel(): TarSource[];
}

/** `given` are what Harness wrote for this step, such as its prompt. They may name each other. `others` go as they are. */
export function outboundOf(folder: RunFolder, given: string[], others: string[] = []): Outbound {
  const outside = [...given, ...others].filter((path) => !isWithin(path, folder.path));
  const targetOf = (path: string): string =>
    outside.includes(path)
      ? `run/given/${outside.indexOf(path)}/${basename(path)}`
      : `run/${relative(folder.path, path)}`;
  const inPod = (text: string): string =>
    outside.reduce(
      (changed, path) => changed.replaceAll(path, () => `${ROOT}/${targetOf(path)}`),
      text.replaceAll(`${folder.path}/`, `${ROOT}/run/`),
    );

  const asItIs = (path: string): TarSource[] => {
    const stats = statOf(path);
    // Resolved, since the user's file may be a symlink.
    return stats
      ? [{ type: stats.isDirectory() ? "directory" : "file", source: canonical(path), target: targetOf(path) }]
      : [];
  };
  return {
    inPod,
    parcel: () => [
      ...given.map(
        (path): TarSource => ({ type: "content", target: targetOf(path), content: inPod(readFileSync(path, "utf8")) }),
      ),
      ...[folder.event, folder.payload, folder.answer, folder.memory, ...others].flatMap(asItIs),
    ],
  };
}
