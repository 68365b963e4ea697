/** The folder that a step has as its HOME. An earlier step could write it, so no symlink in it is ever followed. */
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../../platform/executable.ts";
import { linkAt, makePrivateFolder, namesIn, PRIVATE_FILE } from "../../platform/files.ts";
import { isWithinAny } from "../../platform/paths.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import { MOVED_BY } from "../home-names.ts";

export interface HomePlan {
  /** By its name in the private HOME, what each link leads to. */
  links: Record<string, string>;
  /** By name, the text of each file. */
  files: Record<string, string>;
  /** Defaults, which the command's own variables override. */
  variables: Environment;
  /** The harness's cache folder, into which some of the links lead. */
  cache: string;
}

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** Names are relative to the folder. What an earlier step of the run has put under a name stays, unless it is cleared. */
export class PrivateHome {
  readonly path: string;
  readonly #targets = new Set<string>();

  constructor(path: string) {
    this.path = path;
    makePrivateFolder(path);
  }

  /** Returns the variables that a command with `env` has in here. `write` is what else it may write. */
  furnish(plan: HomePlan | undefined, env: Environment, write: string[]): Environment {
    if (plan) makePrivateFolder(plan.cache);
    for (const [name, target] of Object.entries(plan?.links ?? {})) {
      // A program cannot make a folder through a link that leads nowhere.
      if (dirname(target) === plan?.cache && !entryAt(target)) makePrivateFolder(target);
      this.link(name, target);
    }
    for (const [name, text] of Object.entries(plan?.files ?? {})) this.write(name, text);
    const stays = ([name, value]: [string, string]): boolean =>
      !(name in MOVED_BY) || !isAbsolute(value) || isWithinAny(value, write);
    return { ...plan?.variables, ...Object.fromEntries(Object.entries(env).filter(stays)), HOME: this.path };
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
