import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../platform/files.ts";
import { sourceRoot } from "../platform/own-program.ts";
import { xdgFolder } from "../platform/paths.ts";
import type { EmbeddedSource } from "./embedded-source.ts";

/** The folder that holds Harness's own `src/`, `docs/` and README. */
export async function ownSource(): Promise<string> {
  const { embedded } = await import("./embedded-source.ts");
  return embedded ? unpack(embedded) : sourceRoot();
}

function unpack({ id, files }: EmbeddedSource): string {
  const folder = join(xdgFolder("XDG_DATA_HOME", ".local/share"), `source-${id}`);
  if (existsSync(folder)) return folder;
  makePrivateFolder(dirname(folder));
  const draft = mkdtempSync(`${folder}.`);
  try {
    for (const [path, text] of Object.entries(files)) {
      makePrivateFolder(dirname(join(draft, path)));
      writeFileSync(join(draft, path), text, { mode: PRIVATE_FILE });
    }
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // Losing the race to another process is as good as winning it.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
