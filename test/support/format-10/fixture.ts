/**
 * test/fixtures/stores/v10, which `make.ts` writes. It is all text, with @HOME@ for the home folder and with every time
 * moved so that it was left at `LEFT_AT`. Installing it moves them to now.
 */
import { mkdirSync, readFileSync, utimesSync } from "node:fs";
import { ROOT } from "../programs.ts";
import { Repository } from "../repository.ts";
import { alterStore } from "../store.ts";
import { WATCHED_AT } from "./work.ts";

export const FIXTURE = `${ROOT}/test/fixtures/stores/v10`;
export const LEFT_AT = Date.UTC(2026, 2, 8, 3, 30);

/** These refs carry the commits that no branch has, such as a rejected run's, through git's export. */
export const CARRIER = "refs/fixture";

const NEAR_MS = 2 * 86_400_000;

/** To the whole second, so that a time which is shown without its milliseconds moves as the stored one does. */
export const thisSecond = () => Math.floor(Date.now() / 1000) * 1000;

/** Moves each time near `from`, in epoch milliseconds or as a date in UTC, as `from` moves to `to`. */
export function moveTimes(text, from, to) {
  const isNear = (time) => Math.abs(time - from) < NEAR_MS;
  return text
    .replace(/\b\d{13}\b/g, (digits) => (isNear(Number(digits)) ? Number(digits) + to - from : digits))
    .replace(/\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(?::\d\d)?)?/g, (date, separator) => {
      const time = separator ? Date.parse(`${date.replace(" ", "T")}Z`) : Date.parse(date) + (from % 86_400_000);
      if (!isNear(time)) return date;
      return new Date(time + to - from).toISOString().slice(0, date.length).replace("T", separator);
    });
}

/** Puts the store, its files and the repository in a furnished sandbox. Returns what the old binary showed of them. */
export function install(box) {
  const now = thisSecond();
  const read = (name) =>
    moveTimes(readFileSync(`${FIXTURE}/${name}`, "utf8"), LEFT_AT, now).replaceAll("@HOME@", box.home);
  const { files, worktrees } = JSON.parse(read("files.json"));

  mkdirSync(box.state, { recursive: true, mode: 0o700 });
  alterStore(box, read("harness.sql"));

  const repo = new Repository(box);
  const stdin = readFileSync(`${FIXTURE}/repository.fast-import`);
  Bun.spawnSync(["git", "fast-import", "--force"], { cwd: repo.path, env: box.env, stdin });
  repo.git("reset", "--quiet", "--hard");
  // The live runs would otherwise say that the checkout has changed since they began.
  repo.git("clean", "--quiet", "--force");
  for (const ref of repo.git("for-each-ref", "--format=%(refname)", CARRIER).split("\n"))
    repo.git("update-ref", "-d", ref);
  for (const { path, branch } of worktrees) repo.git("worktree", "add", "--quiet", path, branch);

  for (const [path, text] of Object.entries(files)) box.write(path, text, 0o600);
  for (const path of new Bun.Glob("inbox/*").scanSync(box.home)) utimesSync(box.path(path), WATCHED_AT, WATCHED_AT);
  return { repo, shown: JSON.parse(read("shown.json")) };
}
