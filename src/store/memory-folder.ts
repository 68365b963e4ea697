import { existsSync, renameSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { removeFolder } from "../platform/remove-folder.ts";

/**
 * Where a harness's memory lasts between runs. No rename can replace a folder, so a finished draft first becomes `next`,
 * and from that moment counts in place of `current`. A kill at any point leaves the old memory or the new, whole.
 */
export class MemoryFolder {
  readonly #path: string;
  /** The memory, whenever no run is in the midst of replacing it. */
  readonly current: string;
  readonly #next: string;

  constructor(state: string, harness: string) {
    // Capitals are escaped too, since a file system may ignore case.
    const name = harness.replace(/[^a-z\d_-]/gu, (character) => `%${Buffer.from(character).toString("hex")}`);
    // A file's name has at most 255 bytes, and the escapes make that of a long name longer still.
    this.#path = join(
      state,
      "memory",
      name.length > 255 ? `${name.slice(0, 200)}.${sha256(harness).slice(0, 32)}` : name,
    );
    this.current = join(this.#path, "current");
    this.#next = join(this.#path, "next");
  }

  /** What the last successful run left. Undefined before the first. */
  latest(): string | undefined {
    return [this.#next, this.current].find((path) => existsSync(path));
  }

  draftOf(runId: number): string {
    return join(this.#path, `draft-${runId}`);
  }

  /** Makes way for a new draft, by clearing up after any kill. */
  async tidy(): Promise<void> {
    makePrivateFolder(this.#path);
    for (const name of await readdir(this.#path))
      if (name.startsWith("draft-")) await removeFolder(join(this.#path, name));
    if (!existsSync(this.#next)) return;
    await removeFolder(this.current);
    renameSync(this.#next, this.current);
  }

  /** Makes the run's draft the memory, unless that has been done. It throws only when the memory is unchanged. */
  async commit(runId: number): Promise<void> {
    if (existsSync(this.draftOf(runId))) renameSync(this.draftOf(runId), this.#next);
    await this.tidy().catch(() => {});
  }
}
