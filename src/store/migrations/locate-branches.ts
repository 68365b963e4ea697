/** Format 1 recorded a run's branch, but not its repository or its commits. */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { GIT_LOCATION_VARIABLES } from "../../git/git.ts";
import { readJson } from "../../platform/files.ts";

type Row = { id: number; harness: string; branch: string };

/** Puts each such branch up for review, if the folder that its harness worked in still has it. */
export function locateBranches(handle: DatabaseSync, folder: string): void {
  const unlocated = handle.prepare(`SELECT id, harness, branch FROM runs
    WHERE branch NOT NULL AND repository IS NULL AND compared IS NULL AND ended_at NOT NULL`);
  const withFolder = handle.prepare("SELECT id FROM runs WHERE harness = ? AND has_folder = 1");
  const offer = handle.prepare("UPDATE runs SET review = 'waiting', repository = ?, base = ?, tip = ? WHERE id = ?");
  const workdirOf = (id: unknown): string | string[] =>
    readJson<{ harness?: { workdir?: string } }>(join(folder, "runs", String(id), "plan.json"))?.harness?.workdir ?? [];

  for (const [harness, runs] of Map.groupBy(unlocated.all() as Row[], (run) => run.harness)) {
    const workdirs = new Set(withFolder.all(harness).flatMap((run) => workdirOf(run.id)));
    for (const repository of [...workdirs].flatMap((workdir) => ask(workdir, "rev-parse", "--show-toplevel") ?? [])) {
      const branches = new Set(ask(repository, "for-each-ref", "--format=%(refname)", "refs/heads")?.split("\n"));
      for (const { id, branch } of runs.filter((run) => branches.has(`refs/heads/${run.branch}`))) {
        const tip = ask(repository, "rev-parse", `refs/heads/${branch}`);
        const fork = ask(repository, "merge-base", "HEAD", `refs/heads/${branch}`);
        offer.run(repository, fork === tip ? null : fork, tip, id);
      }
    }
  }
}

/** Null when git fails. A migration cannot wait for a promise, so this is not the usual wrapper. */
function ask(cwd: string, ...args: string[]): string | null {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !GIT_LOCATION_VARIABLES.includes(name)),
  );
  const { status, stdout } = spawnSync("git", args, { cwd, env, encoding: "utf8", timeout: 10_000 });
  return status === 0 ? stdout.replace(/\n$/, "") : null;
}
