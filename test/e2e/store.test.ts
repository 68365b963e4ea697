import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { OUTCOMES } from "../../src/model/run.ts";
import { MIGRATIONS, SCHEMA_VERSION } from "../../src/store/schema.ts";
import { Store } from "../../src/store/store.ts";
import { history, notify, shell, untilAlert } from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { alterStore } from "../support/store.ts";

const install = (box, version) => cpSync(`${ROOT}/test/fixtures/stores/v${version}`, box.state, { recursive: true });
const definitionsOf = (db) => db.query("SELECT type, name, sql FROM sqlite_schema ORDER BY name").all();

scenario("the first migration still makes the released schema, whose fixture uses every column", async (box) => {
  install(box, 1);
  using kept = new Database(`${box.state}/harness.db`);
  using fresh = new Database(":memory:");
  fresh.run(MIGRATIONS[0]);

  // If this fails, undo the edit and add a migration instead: users' stores have had this one already.
  expect(definitionsOf(fresh)).toEqual(definitionsOf(kept));
  const columns = kept
    .query("SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'")
    .values();
  expect(
    columns.filter(([table, column]) => !kept.query(`SELECT 1 FROM ${table} WHERE "${column}" NOT NULL`).get()),
  ).toEqual([]);
});

scenario("a store that is migrated from version 1 has the same schema as a fresh one", async (box) => {
  install(box, 1);

  for (const folder of [box.state, box.path("fresh")]) Store.open(folder).close();

  using migrated = new Database(`${box.state}/harness.db`);
  using fresh = new Database(box.path("fresh/harness.db"));
  expect(definitionsOf(migrated)).toEqual(definitionsOf(fresh));
  for (const db of [migrated, fresh]) expect(db.query("PRAGMA user_version").values()).toEqual([[SCHEMA_VERSION]]);
});

scenario("every table of a store of version 1 is read back", async (box) => {
  install(box, 1);
  const store = Store.open(box.state);
  box.onDispose(() => store.close());

  expect(store.slots.all()).toMatchObject([{ harness: "nightly", armed: 1, decided: Date.UTC(2026, 2, 8, 3, 30) }]);
  expect(store.standings.get("nightly")).toMatchObject({ failures: 5, paused: "failures", failing: 1 });
  expect(store.tasks.queuedFor("nightly", "limit")).toMatchObject([{ run: { trigger: "release" } }]);
  expect(store.holds.all()).toMatchObject([{ adapter: "claude-code", until: Date.UTC(2026, 2, 8, 3, 45) }]);
  expect(store.spend.of("2026-03-08")).toBe(0.41);
  expect(store.alerts.lastSent("nightly", "failed exit")).toBe(Date.UTC(2026, 2, 8, 3, 30));
  expect(store.alerts.outbox().map((row) => row.route)).toEqual(["command", "url"]);
  expect(store.projects.paths()).toEqual(["/home/user/app/harness.toml"]);
  expect(store.residents.get("chat")).toMatchObject({
    wish: { action: "start", enabled: false },
    tree: { leader: { pid: 4243 } },
  });
  expect(store.residents.chosenProfile()).toBe("work");
});

scenario("a store of version 1 shows its whole history, and serve carries on from it", async (box) => {
  install(box, 1);
  box.config(`[daemon]\nhistory = 0\n${notify()}${shell("nightly", "true", 'schedule = "@every 1d"')}`);

  const runs = await history(box);
  // The release that was owed is now a queued run.
  expect(runs).toHaveLength(33);
  expect(new Set(runs.map((run) => run.outcome))).toEqual(new Set(OUTCOMES));
  expect(runs[0]).toMatchObject({
    outcome: "success",
    due_at: "2026-03-08T03:01:00Z",
    duration_ms: 4990,
    answer: "Done: “naïve” 日本語\nsecond line",
    cost_usd: 0.41,
    tokens: { input: 1200, output: 80 },
    branch: "harness/nightly/1",
    ticks: 2,
  });
  expect((await box.run(["logs", "nightly"])).stdout).toContain("→ Bash npm test");
  expect((await box.run(["logs", "nightly", "--prompt"])).stdout).toBe("Fix the lint errors.\n");

  await box.serve();
  expect(await untilAlert(box, "failed")).toMatchObject({ harness: "nightly", run_id: 4 });
  expect(await box.untilRun("app/lint")).toMatchObject({ reason: "lost" });
  await box.untilRun("nightly", (run) => run.trigger === "retry" && run.outcome === "success");
  await box.untilRun("nightly", (run) => run.outcome === "missed" && run.due_at === "2026-03-09T03:30:00Z");
});

for (const [kind, spoil, complaint] of [
  ["from a newer version", (box) => alterStore(box, `PRAGMA user_version = ${SCHEMA_VERSION + 1}`), "Upgrade Harness"],
  ["that is no database", (box) => box.write(`${box.state}/harness.db`, "not a database ".repeat(99)), "Move it away"],
]) {
  scenario(`a store ${kind} is refused and left untouched`, async (box) => {
    install(box, 1);
    spoil(box);
    box.config(shell("nightly", "touch ran"));
    const before = readFileSync(`${box.state}/harness.db`);

    for (const args of [["serve"], ["run", "nightly"], ["runs"], ["pause", "nightly"]]) {
      const { code, stderr } = await box.run(args);
      expect(code).toBe(1);
      expect(stderr).toContain(`${box.state}/harness.db`);
      expect(stderr).toContain(complaint);
    }

    expect(readFileSync(`${box.state}/harness.db`).equals(before)).toBe(true);
    expect(box.has("ran")).toBe(false);
  });
}
