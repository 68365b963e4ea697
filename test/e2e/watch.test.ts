import { expect } from "bun:test";
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  utimesSync,
} from "node:fs";
import { basename } from "node:path";
import { $ } from "bun";
import { claude, end, notify, PULSE, shell, untilAlert, untilPulses } from "../support/night.ts";
import { HARNESS, inNamespaces, unprivileged } from "../support/programs.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { passTime, storedRuns } from "../support/store.ts";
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

const WAIT = "until [ -e ~/go ]; do sleep 0.05; done";

scenario("the rest of a file that arrives during the run on its first part is read", async (box) => {
  setUp(box, { body: WAIT });
  await box.serve();
  const path = box.write("inbox/a.csv", "one");
  await until("it runs", () => ran(box).length === 1);

  appendFileSync(path, " two");
  box.write("inbox/b.csv", "other");
  await until("a later file is queued", () => storedRuns(box).length === 2);
  box.write("go", "");

  expect(await settled(box)).toEqual(["a.csv: one", "b.csv: other", "a.csv: one two"]);
});

scenario("the rest of a file that arrives while serve is down after --keep-runs is read", async (box) => {
  setUp(box, { body: `${WAIT}; touch ~/ended` });
  const first = await box.serve(["--keep-runs"]);
  const path = box.write("inbox/a.csv", "one");
  await until("it runs", () => ran(box).length === 1);
  await end(first);
  appendFileSync(path, " two");
  box.write("go", "");
  await until("the run has ended", () => box.has("ended"));

  await box.serve();

  expect(await settled(box)).toEqual(["a.csv: one", "a.csv: one two"]);
});

scenario("a run that touches its file or rewrites it unchanged fires nothing, and a later touch does", async (box) => {
  const body = 'case $1 in *a.csv) touch "$1" ;; *b.csv) cp "$1" "$1.new"; mv "$1.new" "$1" ;; esac';
  setUp(box, { body, more: "keep_runs = 1" });
  await box.serve();
  for (const name of ["a", "b"]) box.write(`inbox/${name}.csv`, name);
  await untilEnded(box, 2);
  expect(await settled(box)).toEqual(["a.csv: a", "b.csv: b"]);

  utimesSync(box.path("inbox/a.csv"), 1000, 1000);

  await untilEnded(box, 4);
  expect(await settled(box, "last-2.csv")).toEqual(["a.csv: a", "b.csv: b", "a.csv: a"]);
});

scenario("a file that each of three runs changes waits for the user, who can run it again", async (box) => {
  setUp(box, { body: '[ -e ~/mended ] || printf + >>"$1"', more: notify() });
  await box.serve();

  box.write("inbox/a.csv", "a");

  expect(await untilAlert(box, "missed", "file_changing")).toMatchObject({ run_id: 4, next: "harness rerun 4" });
  expect(ran(box)).toEqual(["a.csv: a", "a.csv: a+", "a.csv: a++"]);
  expect(await box.json(["tasks"])).toMatchObject([{ id: 4, state: "waiting", waiting_for: "failure" }]);
  box.write("mended", "");
  expect(await box.json(["rerun", "4"])).toMatchObject({ outcome: "success" });
  expect(await box.json(["tasks"])).toEqual([]);
  box.write("inbox/a.csv", "new");
  expect((await settled(box)).slice(3)).toEqual(["a.csv: a+++", "a.csv: new"]);
});

scenario("a file that its user edits between runs fires each time", async (box) => {
  setUp(box);
  await box.serve();

  for (const version of [1, 2, 3, 4]) {
    box.write("inbox/a.csv", `${version}`);
    await untilEnded(box, version);
  }

  expect(ran(box)).toEqual(["a.csv: 1", "a.csv: 2", "a.csv: 3", "a.csv: 4"]);
});

scenario("an agent whose runs write what it watches is paused after ten such runs, until resume", async (box) => {
  box.replay("claude", "claude-success");
  const publish = 'on_success = ["cp", "{{run.answer_file}}", "{{event.path}}.md"]';
  box.write("inbox/.keep", "");
  box.config(notify() + claude("intake", 'watch = "~/inbox/*.md"', "sandbox = false", publish));
  await box.serve();
  box.write("inbox/a.md", "a");

  await until("it is half way", () => storedRuns(box).length > 5);
  expect((await untilAlert(box, "paused", "own_files")).next).toEndWith("harness resume intake");
  expect(box.calls("claude")).toHaveLength(11);
  box.config(box.read(box.configPath).replace(publish, "") + PULSE);
  expect(await box.json(["run", "intake"])).toMatchObject({ outcome: "success" });
  passTime(box, "2d");
  await untilPulses(box, 2);
  expect(await box.json(["describe", "intake"])).toMatchObject({ state: "paused" });
  expect(storedRuns(box)[11]).toMatchObject({ outcome: "queued", message: expect.stringContaining("write the files") });

  await box.run(["resume", "intake"]);
  await box.untilRun("intake", (run) => run.id === 12 && run.outcome === "success");
});

scenario("a plain command is not paused, though each file arrives during the run before", async (box) => {
  setUp(box, { body: '[ "$HARNESS_RUN_ID" = 13 ] || echo >~/inbox/"$HARNESS_RUN_ID".csv' });
  await box.serve();

  box.write("inbox/a.csv", "a");

  await untilEnded(box, 6);
  await untilEnded(box, 13);
  expect(await box.json(["describe", "intake"])).toMatchObject({ state: "idle" });
});

scenario("an agent is not paused for many files that arrive during one of its runs", async (box) => {
  box.stub("claude", `${WAIT}; cat '${streamFixture("claude-success")}'`);
  box.write("inbox/.keep", "");
  box.config(claude("intake", 'watch = "~/inbox/*.md"', "sandbox = false"));
  await box.serve();
  box.write("inbox/first.md", "");
  await until("it runs", () => box.calls("claude").length === 1);

  for (let count = 0; count < 15; count++) box.write(`inbox/${count}.md`, "");
  box.write("go", "");

  await untilEnded(box, 16);
  expect(await box.json(["describe", "intake"])).toMatchObject({ state: "idle" });
});

const OTHER = notify() + shell("other", "true");
const noting = (name, ...lines) => shell(name, `${WAIT}; cat >>~/notes`, 'watch = "~/inbox/*"', ...lines);
const notes = (box) => box.read("notes").trim().split("\n").sort();

async function reconfigure(box, table) {
  box.config(OTHER + table);
  await box.api("POST", "/v1/reload");
}

/** Starts serve on the table, drops more files than its queue takes, and returns their names. */
async function flood(box, table, count, queued) {
  box.write("inbox/.keep", "");
  box.config(OTHER + table);
  await box.serve();
  const names = Array.from({ length: count }, (_, index) => `${index}`);
  for (const name of names) box.write(`inbox/${name}`, `${name}\n`);
  await until("the queue is full", () => storedRuns(box).length > queued);
  return names.sort();
}

scenario("300 files each run once, though their harness's table is cut and pasted back", async (box) => {
  const names = await flood(box, noting("intake"), 300, 100);

  await reconfigure(box, "");
  expect((await untilAlert(box, "failed", "removed")).summary).toContain("100 tasks waiting");
  await reconfigure(box, noting("intake"));
  box.write("go", "");

  await until("all have run", () => notes(box).length >= 300, 75_000);
  await untilEnded(box, 300);
  expect(notes(box)).toEqual(names);
});

scenario(
  "a renamed harness takes over the files that had no task yet, and its tasks wait for the old name",
  async (box) => {
    const names = await flood(box, noting("intake", "max_queued = 2"), 6, 2);

    await reconfigure(box, noting("import"));
    box.write("go", "");

    expect((await untilAlert(box, "failed", "removed")).summary).toContain("2 tasks waiting");
    await until("the others have run", () => notes(box).length === 4);
    await reconfigure(box, noting("intake"));
    box.write("inbox/last", "last\n");
    await until("the last has run", () => notes(box).includes("last"));
    expect(notes(box)).toEqual([...names, "last"]);
  },
);

for (const [absence, outcome, expected] of [
  ["29d", "runs for a file that came meanwhile", ["new.csv: new"]],
  ["31d", "begins afresh", []],
])
  scenario(`a watch that is back in the config after ${absence} ${outcome}`, async (box) => {
    box.write("inbox/old.csv", "old");
    setUp(box);
    await box.serve();
    await reconfigure(box, "");
    box.write("inbox/new.csv", "new");
    passTime(box, absence);

    setUp(box);
    await box.api("POST", "/v1/reload");

    expect(await settled(box)).toEqual(expected);
  });

const OWN_MOUNTS = inNamespaces("--mount");

/** Starts serve with mounts of its own, and returns a function that runs `mount` or `umount` among them. */
async function serveWithMounts(box, first = "true") {
  const script = `PATH=/usr/bin:/bin ${first} && exec "$@"`;
  const { pid } = await box.serve([], { program: [...OWN_MOUNTS, "sh", "-c", script, "sh", ...HARNESS] });
  return (...argv) => $`nsenter --target ${pid} --user --mount --preserve-credentials ${argv}`.quiet();
}

scenario(
  "a watched mount point that is mounted late fires only for what is newer than the watch",
  async (box) => {
    box.write("disk/old.csv", "old");
    setUp(box);
    const among = await serveWithMounts(box);
    box.write("disk/new.csv", "new");

    await among("mount", "--bind", box.path("disk"), box.path("inbox"));

    await untilEnded(box, 1);
    expect(storedRuns(box).map(({ event }) => basename(event.path))).toEqual(["new.csv"]);
  },
  { skip: !OWN_MOUNTS },
);

scenario(
  "a disk that is unmounted for a while fires none of its files again",
  async (box) => {
    box.write("disk/old.csv", "old");
    box.write("inbox/disk/.keep", "");
    setUp(box, { glob: "~/inbox/**/*.csv" });
    const among = await serveWithMounts(box, "mount --bind disk inbox/disk");
    box.write("disk/done.csv", "done");
    await untilEnded(box, 1);

    await among("umount", "--lazy", box.path("inbox/disk"));
    await settled(box);
    box.write("disk/new.csv", "new");
    await among("mount", "--bind", box.path("disk"), box.path("inbox/disk"));

    expect(await settled(box, "last-2.csv")).toEqual(["done.csv: done", "new.csv: new"]);
  },
  { skip: !OWN_MOUNTS },
);

scenario(
  "an old file fires when it is moved in, alone or in its folder, and again when it is put back",
  async (box) => {
    for (const name of ["a", "batch/b"]) utimesSync(box.write(`${name}.csv`, name), 1000, 1000);
    setUp(box, { glob: "~/inbox/**/*.csv" });
    await box.serve();
    for (const name of ["a.csv", "batch"]) renameSync(box.path(name), box.path(`inbox/${name}`));
    await untilEnded(box, 2);

    renameSync(box.path("inbox/a.csv"), box.path("a.csv"));
    await settled(box);
    renameSync(box.path("a.csv"), box.path("inbox/a.csv"));

    expect(await settled(box, "last-2.csv")).toEqual(["a.csv: a", "b.csv: batch/b", "a.csv: a"]);
  },
);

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
