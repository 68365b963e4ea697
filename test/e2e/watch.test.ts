import { expect } from "bun:test";
import { appendFileSync, chmodSync, mkdirSync, rmSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { basename } from "node:path";
import { unprivileged } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { storedRuns } from "../support/store.ts";
import { until } from "../support/wait.ts";
import { untilEnded } from "../support/webhooks.ts";

function setUp(box, { glob = "~/inbox/*.csv", more = "", body = "" } = {}) {
  box.stub("job", body);
  mkdirSync(box.path("inbox"), { recursive: true });
  box.config(`[harness.intake]\nharness = "command"\nargv = ["job", "{{event.path}}"]\nwatch = "${glob}"\n${more}`);
}

const ran = (box) => box.calls("job").map(({ argv, stdin }) => `${basename(argv[0])}: ${stdin}`);

/** Drops one more file and waits for its run. Files fire oldest first, so whatever else was going to fire has done so. */
async function settled(box, name = "last.csv") {
  box.write(`inbox/${name}`, "");
  await until(`${name} has run`, () => ran(box).includes(`${name}: `));
  await untilEnded(box, 1);
  return ran(box).filter((line) => !line.startsWith("last"));
}

scenario("a file fires once when it is new or changed, and nothing else in the folder does", async (box) => {
  box.write("inbox/old.csv", "there before");
  box.write("inbox/changed.csv", "before");
  setUp(box, { glob: "~/inbox/*" });
  await box.serve();

  for (const name of [".hidden", "a.csv~", "#a.csv#", "~$a.xlsx", "a.csv.part", "a.swp", "sub/a.csv"])
    box.write(`inbox/${name}`, "no");
  Bun.spawnSync(["mkfifo", box.path("inbox/fifo")]);
  symlinkSync("nowhere", box.path("inbox/dangling"));
  symlinkSync(box.write("elsewhere", "linked"), box.path("inbox/link"));
  box.write("inbox/$(a b) 日本.csv", "odd");
  box.write("inbox/changed.csv", "after");
  chmodSync(box.path("inbox/old.csv"), 0o600);

  expect((await settled(box)).sort()).toEqual(["$(a b) 日本.csv: odd", "changed.csv: after", "link: linked"]);
  expect(await box.json(["triggers"])).toMatchObject([
    { source: "watch", state: "ready", harnesses: ["intake"], last_event: { path: box.path("inbox/last.csv") } },
  ]);
});

scenario("a file that is still being written fires only when it has been still for 2 s", async (box) => {
  setUp(box, { glob: "~/inbox/**/*.{csv,tsv}" });
  await box.serve();

  const path = box.write("inbox/new/deep/slow.tsv", "");
  let lastWrite = 0;
  for (const part of "abcdef") {
    await Bun.sleep(450);
    lastWrite = Date.now();
    appendFileSync(path, part);
  }

  await until("it has run whole", () => ran(box).includes("slow.tsv: abcdef"));
  expect(storedRuns(box).at(-1).event.receivedAt - lastWrite).toBeGreaterThanOrEqual(1990);
});

scenario("files that came while serve was down fire oldest first, and past max_queued they wait", async (box) => {
  setUp(box, { more: "max_queued = 1" });
  const first = await box.serve();
  first.kill("SIGKILL");
  await first.done;
  for (const [age, name] of ["b", "d", "a", "c"].entries())
    utimesSync(box.write(`inbox/${name}.csv`, name), 1000 + age, 1000 + age);
  await box.run(["pause", "intake"]);
  expect(await box.json(["triggers"])).toMatchObject([{ state: "stopped", last_event: null }]);

  await box.serve();
  await until("the first waits", () => storedRuns(box).length > 0);
  expect(storedRuns(box)).toHaveLength(1);
  await box.run(["resume", "intake"]);

  await untilEnded(box, 4);
  expect(ran(box)).toEqual(["b.csv: b", "d.csv: d", "a.csv: a", "c.csv: c"]);
});

scenario("a run's own edit does not fire again, even with serve down; a later edit does", async (box) => {
  const edit = 'until [ -e ~/go ]; do sleep 0.05; done; echo done >"$1.new"; mv "$1.new" "$1"; touch ~/edited';
  setUp(box, { body: `case $1 in *last*) ;; *) ${edit} ;; esac` });
  const first = await box.serve();
  box.write("inbox/a.csv", "one");
  await until("it runs", () => ran(box).length === 1);
  first.kill("SIGKILL");
  box.write("go", "");
  await until("it has edited its file", () => box.has("edited"));

  const serve = await box.serve();
  await until("the edit is noted", () => serve.stdout.includes("changed during its own run 1"));
  box.write("inbox/a.csv", "two");
  await until("the next is noted", () => serve.stdout.includes("changed during its own run 2"));

  expect(await settled(box)).toEqual(["a.csv: one", "a.csv: two"]);
});

scenario(
  "a missing folder, an unreadable file and one that is too large are loud, and fire once mended",
  async (box) => {
    setUp(box);
    rmSync(box.path("inbox"), { recursive: true });
    const problem = async () => (await box.json(["triggers"]))[0].problem;
    const findings = (await box.json(["doctor"])).checks;
    expect(findings).toContainEqual(
      expect.objectContaining({ status: "error", message: "watch (for intake): there is no folder ~/inbox" }),
    );
    const serve = await box.serve([], { program: unprivileged() });
    expect(await problem()).toBe("there is no folder ~/inbox");

    box.write("inbox/locked.csv", "locked", 0o000);
    truncateSync(box.write("inbox/large.csv", "large"), 26 * 2 ** 20);
    expect(await settled(box)).toEqual([]);
    expect(await problem()).toMatch(/^~\/inbox\/l.*, and 1 more$/);
    expect(serve.stdout).toContain("intake cannot run for all that it watches: ~/inbox/l");
    chmodSync(box.path("inbox/locked.csv"), 0o600);
    await untilEnded(box, 2);
    expect(await problem()).toBe("~/inbox/large.csv is over the limit of 25 MiB");
    truncateSync(box.path("inbox/large.csv"), 5);

    expect(await settled(box, "last-2.csv")).toEqual(["locked.csv: locked", "large.csv: large"]);
    expect(await problem()).toBeNull();
  },
);

scenario("a wider glob owes nothing for what it newly sees, and still owes what the old one did", async (box) => {
  setUp(box);
  const first = await box.serve();
  first.kill("SIGTERM");
  await first.done;
  box.write("inbox/owed.csv", "owed");
  box.write("inbox/old.txt", "old");

  setUp(box, { glob: "~/inbox/*" });
  await box.serve();

  expect(await settled(box)).toEqual(["owed.csv: owed"]);
});
