export const GIT = "git -c user.name=A -c user.email=a@example.com";
export const COMMIT = `git add -A; ${GIT} commit -qm mine`;

/** Configures `job`, whose agent is a script and works in a worktree. */
export function worktreeJob(box, script, more = "", workdir = "~/repo") {
  box.stub("agent", script);
  box.config(`[harness.job]\ncommand = ["agent"]\nprompt = "go"\nworktree = true\nworkdir = "${workdir}"\n${more}`);
}

export const setUp = (script) => `worktree_setup = ["sh", "-c", ${JSON.stringify(script)}]`;
