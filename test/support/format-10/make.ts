/**
 * Writes test/fixtures/stores/v10 with the binary of commit 9086b8c, on Linux: `sh .ci/bun test/support/format-10/make.ts`.
 * Its serve is killed among the work of `leaveWork`. One live run is killed too, and the others then end unwatched.
 */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { $ } from "bun";
import { end, starts } from "../night.ts";
import { binaryOf } from "../released.ts";
import { inSandbox } from "../sandbox.ts";
import { queryStore } from "../store.ts";
import { isAlive, processesIn, until } from "../wait.ts";
import { CARRIER, FIXTURE, LEFT_AT, moveTimes, thisSecond } from "./fixture.ts";
import { FORMAT_10, furnish, leaveWork, stillToDo } from "./work.ts";

const KEPT = ["begun", "inbox/*", ".local/state/harness/{runs,memory,worktrees}/**"];

async function show(box, program) {
  const json = (...args) => box.json(args, { program });
  const { runs, undelivered } = await stillToDo(box, program);
  const [logs, prompts, diffs] = [{}, {}, {}];
  for (const { id, prompt_sha256, tip } of runs.filter((run) => run.started_at && run.ended_at)) {
    logs[id] = (await box.run(["logs", `${id}`], { program })).stdout;
    if (prompt_sha256) prompts[id] = (await box.run(["logs", `${id}`, "--prompt"], { program })).stdout;
    if (tip) diffs[id] = await json("diff", `${id}`);
  }
  const harnesses = (await json("list")).map(({ name, state, held_until, next_run, consecutive_failures }) => ({
    ...{ name, state, held_until, next_run, consecutive_failures },
  }));
  const review = (await json("review")).map((run) => run.id);
  return { runs, undelivered, review, harnesses, spend: await json("spend"), logs, prompts, diffs };
}

/** SQL that makes the same store again. */
function dump(box) {
  const schema = queryStore(box, "SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL");
  const tables = schema.filter(({ type }) => type === "table").map(({ name }) => name);
  const rowsOf = (table) => {
    const columns = queryStore(box, `PRAGMA table_info(${table})`).map(({ name }) => `quote("${name}")`);
    const rows = queryStore(box, `SELECT ${columns.join(" || ',' || ")} AS row FROM ${table}`);
    return rows.map(({ row }) => `INSERT INTO ${table} VALUES (${row})`);
  };
  const statements = [
    ...["PRAGMA journal_mode = WAL", "BEGIN"],
    ...schema.filter(({ name }) => name !== "sqlite_sequence").map(({ sql }) => sql),
    ...tables.filter((table) => table !== "sqlite_sequence").flatMap(rowsOf),
    ...["DELETE FROM sqlite_sequence", ...rowsOf("sqlite_sequence")],
    ...["PRAGMA user_version = 10", "COMMIT"],
  ];
  return statements.map((statement) => `${statement};\n`).join("");
}

/** JSON with a line for each member of each member. */
function lines(object) {
  const members = (value) =>
    Array.isArray(value)
      ? `[\n${value.map((item) => JSON.stringify(item)).join(",\n")}\n]`
      : JSON.stringify(value, null, 1);
  return `{\n${Object.entries(object)
    .map(([key, value]) => `"${key}": ${members(value)}`)
    .join(",\n")}\n}\n`;
}

await inSandbox(async (box) => {
  const program = [await binaryOf(FORMAT_10)];
  const date = new Date(LEFT_AT).toISOString();
  Object.assign(box.env, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
  const git = (...args) => $`git ${args}`.cwd(box.path("repo")).env(box.env).text();

  await end(await leaveWork(box, furnish(box), program), "SIGKILL");
  const live = (await stillToDo(box, program)).runs.filter((run) => run.outcome === "running");
  const { tree } = box.journal(live.find((run) => run.harness === "live-command").id).steps.at(-1);
  process.kill(-tree.leader.pid, "SIGKILL");
  await until("one live run is gone", () => starts(box).filter(isAlive).length < live.length);
  box.write("go", "");
  await until("the others have ended", () => processesIn(box.home).length === 0);

  const shown = await show(box, program);
  const paths = KEPT.flatMap((glob) => [...new Bun.Glob(glob).scanSync(box.home)]).sort();
  const files = Object.fromEntries(paths.map((path) => [path, box.read(path)]));
  const listed = (await git("worktree", "list", "--porcelain")).matchAll(
    /^worktree (.*)\n.*\nbranch refs\/heads\/(.*)/gm,
  );
  const worktrees = [...listed].slice(1).map(([, path, branch]) => ({ path, branch }));
  for (const { id, tip } of shown.runs.filter((run) => run.tip)) await git("update-ref", `${CARRIER}/${id}`, tip);

  // With another boot's id, no pid in the fixture can be taken for a process of the machine that tests it.
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
  const now = thisSecond();
  const write = (name, text) => {
    const portable = text.replaceAll(box.home, "@HOME@").replaceAll(`${boot}/`, "00000000/");
    writeFileSync(`${FIXTURE}/${name}`, moveTimes(portable, now, LEFT_AT));
  };
  mkdirSync(FIXTURE, { recursive: true });
  write("harness.sql", dump(box));
  write("files.json", lines({ worktrees, files }));
  write("shown.json", lines(shown));
  writeFileSync(`${FIXTURE}/repository.fast-import`, await git("fast-export", "--all"));
});
