/** What the programs in hidden folders need in order to run: their own installs, and nothing else that is there. */
import { basename, dirname, join, resolve } from "node:path";
import { linkAt, namesIn, statOf } from "../platform/files.ts";
import { canonical, home, isWithin } from "../platform/paths.ts";

/** What stands beside `bin` or `shims` in an install or a version manager. Credentials stand there too, as in ~/.cargo. */
const BESIDE_BIN = "bin lib lib64 libexec include pyvenv.cfg version versions installs plugins tools".split(" ");
const MOST_LINKS = 8;

/** `isTrusted` is false where a run can write, since a symlink planted there could name anything. */
export function installsOf(
  folders: string[],
  programs: string[],
  { isHidden, isTrusted }: Record<"isHidden" | "isTrusted", (path: string) => boolean>,
): string[] {
  const own = canonical(home());
  const found = new Set<string>();

  const addFolder = (folder: string): void => {
    if (found.has(folder) || !isHidden(folder) || !isTrusted(folder) || isWithin(own, folder)) return;
    if (!statOf(folder)?.isDirectory()) return;
    found.add(folder);
    const prefix = dirname(folder);
    if (/^(bin|shims)$/.test(basename(folder)) && !isWithin(own, prefix)) {
      // ~/.local/share has the data of every program, keyrings too.
      for (const name of prefix === join(own, ".local") ? BESIDE_BIN : [...BESIDE_BIN, "share"])
        if (!linkAt(join(prefix, name)) || isWithin(canonical(join(prefix, name)), prefix))
          found.add(join(prefix, name));
      // Go builds its standard library from the source in its install.
      if (statOf(join(prefix, "pkg/tool"))) found.add(prefix);
    }
    for (const name of namesIn(folder)) if (linkAt(join(folder, name))) addProgram(join(folder, name));
  };

  const addProgram = (path: string, links = 0): void => {
    if (!isTrusted(path) || links > MOST_LINKS || !statOf(path)?.isFile()) return;
    const folder = canonical(dirname(path));
    const target = linkAt(path);
    // A link that is out of sight is given as the file that it names.
    if (!found.has(folder)) found.add(path);
    const packages = /^.*?\/node_modules(?=\/)/.exec(folder)?.[0];
    if (packages) found.add(packages);
    else if (links > 0 && basename(folder) === "bin") addFolder(folder);
    if (target) addProgram(resolve(folder, target), links + 1);
  };

  for (const folder of folders) addFolder(folder);
  for (const program of programs) addProgram(program);
  return [...found];
}
