/** One night of a backlog, from two lists in the evening to the screen in the morning. */
import { expect } from "bun:test";
import { cleanRepository, tasksTable } from "../support/backlog.ts";
import { end, prints, result } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const LISTS = {
  app: "# Tonight\n- [ ] Fix the flaky login\n- [ ] Bump vite\n- [x] Rename it\n- [ ] Add a database\n- [ ] Split settings.ts\n- [ ] Is the cache safe?\n",
  site: "1. Mend the dead links\n2. Add a dark theme\n   Follow the system's.\n3. Write the FAQ\n",
};

const answers = (text, total_cost_usd, more) =>
  prints(result(text, { total_cost_usd, session_id: "SESSION", ...more }));
const waitsFor = (gate) => `touch ~/at-${gate}; until [ -e ~/past-${gate} ]; do sleep 0.05; done`;

function agent() {
  const resetsAt = Math.round(Date.now() / 1000) + 3600;
  const limit = prints(
    { type: "assistant", message: { content: [{ type: "tool_use", name: "Write", input: {} }] } },
    { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt } },
  );
  // Each task has a session of its own, named after its worktree. As claude's, a cost is that of the whole session.
  return `work() { case "$(cat "$call.stdin") $*" in
    *"usage limit stopped you"*) echo two >settings-b; ${answers("Split.", 0.9)};;
    *"left broken"*) ${waitsFor("retry")}; rm broken; ${answers("Mended.", 0.7)};;
    *"SQLite it is"*) echo sqlite >database; ${answers("Added.", 0.5)};;
    *"flaky login"*) ${waitsFor("login")}; echo fixed >src/app.txt; ${answers("Fixed.", 0.88)};;
    *"Bump vite"*) echo 7 >vite; touch broken; ${answers("Bumped.", 0.5)};;
    *"Add a database"*) ${answers("I looked.\n\nNEEDS YOU: Postgres or SQLite?", 0.31)};;
    *"Split settings"*) echo one >settings-a; ${limit}; ${answers("You've hit your limit", 0.4, { is_error: true })};;
    *"cache safe"*) ${answers("Yes, it takes a lock.", 0.12)};;
    *) seq 3 >page-$HARNESS_RUN_ID; ${answers("Done.", 0.25)};;
  esac; }
  work "$@" | sed "s/SESSION/s-$(basename "$PWD")/"`;
}

scenario("eight tasks in two repositories come through a night with two kills", async (box) => {
  const app = cleanRepository(box, { Makefile: "test:\n" }, "app");
  cleanRepository(box, {}, "site");
  box.stub("claude", agent());
  box.script("make", 'if [ -e broken ]; then echo "the build is left broken"; exit 1; fi');
  tasksTable(box, 'retry_delay = "1s"');
  for (const [cwd, list] of Object.entries(LISTS))
    await box.run(["add", "--list", box.write(`${cwd}.md`, list)], { cwd });
  const states = async () => (await box.json(["tasks"])).map(({ state }) => state);

  for (const gate of ["login", "retry"]) {
    const serve = await box.serve();
    await until(`an agent is at work on the ${gate}`, () => box.has(`at-${gate}`));
    await end(serve, "SIGKILL");
    box.write(`past-${gate}`, "");
  }
  const serve = await box.serve();
  await box.untilRun("app/tasks", (run) => run.reason === "usage_limit");
  await until("nothing runs", async () => !(await states()).includes("running"));
  await end(serve);
  passTime(box, "2h");
  await box.serve();
  await until("the night is over", async () => (await states()).every((state) => state === "waiting"));

  expect((await box.run(["tasks"])).stdout).toMatchInlineSnapshot(`
    "Waiting for you
       1  ✓ app: Fix the flaky login   1 file +1 -1                            $0.88
       9  ✓ app: Bump vite             1 file +1                               $0.70
       3  ? app: Add a database        Postgres or SQLite?                     $0.31
      10  ✓ app: Split settings.ts     2 files +2                              $0.90
       5  ✓ app: Is the cache safe?    no change: Yes, it takes a lock.        $0.12
       6  ✓ site: Mend the dead links  1 file +3 · unchecked                   $0.25
       7  ✓ site: Add a dark theme     1 file +3 · unchecked                   $0.25
       8  ✓ site: Write the FAQ        1 file +3 · unchecked                   $0.25
    "
  `);
  const calls = box.calls("claude");
  expect(calls.map(({ env }) => Number(env.HARNESS_RUN_ID))).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  const limited = await box.json(["describe", "4"]);
  expect(calls[9].argv.join(" ")).toMatch(new RegExp(`--resume[= ]${limited.history[0].session_id}\\b`));
  expect(app.changesOn(limited.branch)).toEqual(["A\tsettings-a", "A\tsettings-b"]);

  expect(await box.json(["reply", "3", "SQLite it is"])).toMatchObject({ id: 11, task: 3, outcome: "success" });
  expect((await box.run(["accept", "1", "9", "11", "10", "5", "6", "7", "8"])).code).toBe(0);
  expect([await states(), box.read("app/database")]).toEqual([[], "sqlite\n"]);
});
