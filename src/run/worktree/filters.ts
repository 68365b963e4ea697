import { type Git, orElse } from "../../git/git.ts";
import { shellQuote } from "../../text/plain.ts";

/** These run no file of the worktree's. Any other may: `./clean.sh` does, and so does `python -m NAME`. */
const SAFE_FILTER = /^"?(\/[^\s"]*\/)?git-(lfs|crypt)"? [\w -]*(%f)?$/;

/** git for files that a sandboxed step could write. A filter that is `required` then makes it fail where it applies. */
export function withoutFilters(git: Git, repository: string): Git {
  let overrides: Promise<Record<string, string>> | undefined;
  return async (args, options) => {
    overrides ??= overridesFor(git, repository);
    return git(args, { ...options, env: { ...options.env, ...(await overrides) } });
  };
}

async function overridesFor(git: Git, cwd: string): Promise<Record<string, string>> {
  const pattern = "^filter\\..*\\.(clean|smudge|process)$";
  const listed = await git(["config", "-z", "--get-regexp", pattern], { cwd }).catch(orElse(""));
  const unsafe = [...listed.matchAll(/([^\n\0]+)\n([^\0]*)\0/g)].filter(
    ([, , command = ""]) => !SAFE_FILTER.test(command),
  );
  // As `-c` passes them on.
  const settings = unsafe.map(([, key = ""]) => shellQuote(`${key}=`));
  return settings.length > 0 ? { GIT_CONFIG_PARAMETERS: settings.join(" ") } : {};
}
