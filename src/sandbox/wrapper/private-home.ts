/** The folder that a step has as its HOME. An earlier step could write it, so no symlink in it is ever followed. */
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { linkAt, makePrivateFolder, namesIn, PRIVATE_FILE } from "../../platform/files.ts";
import { removeFolder } from "../../platform/remove-folder.ts";

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** Names are relative to the folder. What an earlier step of the run has put under a name stays, unless it is cleared. */
export class PrivateHome {
  readonly path: string;
  readonly #targets = new Set<string>();

  constructor(path: string) {
    this.path = path;
    makePrivateFolder(path);
  }

  /** A link grants nothing: the policy must have its target too. A folder that is there gets a link to each entry. */
  link(name: string, target: string): void {
    const path = this.#reach(name);
    this.#targets.add(target);
    if (!entryAt(path)) symlinkSync(target, path);
    else if (entryAt(path)?.isDirectory())
      for (const each of namesIn(target)) this.link(join(name, each), join(target, each));
  }

  write(name: string, text: string): void {
    const path = this.#reach(name);
    if (!entryAt(path)) writeFileSync(path, text, { mode: PRIVATE_FILE, flag: "wx" });
  }

  /** Removes whatever has the name. Returns its path, which has only real folders on the way. */
  async clear(name: string): Promise<string> {
    const path = this.#reach(name);
    await removeFolder(path);
    return path;
  }

  /** Makes the folders on the way. One that is a link of ours becomes a folder with a link to each of its entries. */
  #reach(name: string): string {
    const parent = dirname(name);
    if (parent !== "." && !entryAt(this.#reach(parent))?.isDirectory()) {
      const folder = join(this.path, parent);
      const target = linkAt(folder) ?? "";
      rmSync(folder, { force: true });
      mkdirSync(folder);
      if (this.#targets.has(target)) this.link(parent, target);
    }
    return join(this.path, name);
  }
}
