/** `memory = true`: a folder that only a successful run changes. */
import { expect } from "bun:test";
import { readdirSync, renameSync, statSync } from "node:fs";
import { atGate, claude, end, GATE, history, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const folderOf = (box, name = "job") => `${box.state}/memory/${name}`;
const kept = (box, file = "seen") => box.read(`${folderOf(box)}/current/${file}`);
const NOTE = 'echo $HARNESS_RUN_ID >>"$HARNESS_MEMORY_DIR/seen"';
const step = (key, script) => `${key} = ["sh", "-c", '${script}']`;

scenario("only a run that succeeds, check and on_success included, changes the memory", async (box) => {
  const failsIn = (id) => `${NOTE}; [ $HARNESS_RUN_ID != ${id} ]`;
  const steps = [step("precondition", failsIn(2)), step("check", failsIn(4)), step("on_success", failsIn(5))];
  box.config(shell("job", failsIn(3), "memory = true", "pause_after = 0", ...steps));

  for (let id = 1; id <= 6; id++) await box.run(["run", "job"]);

  expect((await history(box)).map(({ reason }) => reason)).toEqual([
    null,
    "precondition",
    "exit",
    "check",
    "on_success",
    null,
  ]);
  expect(kept(box)).toBe("1\n1\n1\n1\n6\n6\n6\n6\n");
  expect(readdirSync(folderOf(box))).toEqual(["current"]);
  expect(statSync(`${folderOf(box)}/current`).mode & 0o777).toBe(0o700);
  for (const id of [3, 6]) expect(readdirSync(`${box.state}/runs/${id}`).join()).not.toContain("memory");
});

scenario("a retry starts from the last success's copy, and each harness has its own", async (box) => {
  const script = `${NOTE}; cat "$HARNESS_MEMORY_DIR/seen"; [ $HARNESS_RUN_ID != 2 ]`;
  const keys = ["memory = true", "retries = 1", "retry_delay = 0"];
  box.config(shell("job", script, ...keys) + shell("Job", script, ...keys));

  for (const name of ["job", "job", "Job"]) await box.run(["run", name]);

  expect((await history(box)).map(({ answer }) => answer)).toEqual(["1", "1\n2", "1\n3", "4"]);
});

scenario("files keep their modes and times, a deleted one stays deleted, and no symlink is followed", async (box) => {
  box.write("private/key", "secret");
  box.config(
    shell(
      "job",
      'cd "$HARNESS_MEMORY_DIR"; . ~/script',
      "memory = true",
      step("on_success", 'test ! -e "$HARNESS_MEMORY_DIR/file"'),
    ),
  );
  const runWith = (script) => box.write("script", script) && box.json(["run", "job"]);
  box.write("tool", "", 0o500);
  await runWith("mkdir -p 'a b/é'; cp ~/tool 'a b/é'; touch -t 202001020304 stamp old");

  expect(await runWith("rm old; ln -s ~/private folder; ln -s ~/private/key file")).toMatchObject({
    outcome: "success",
    message: expect.stringContaining("left out: file, folder"),
  });

  expect((await runWith("ls; date -r stamp +%F; test -x 'a b/é/tool'")).answer).toBe("a b\nstamp\n2020-01-02");
  expect(await runWith('cd; rm -r "$HARNESS_MEMORY_DIR"; ln -s ~/private "$HARNESS_MEMORY_DIR"')).toMatchObject({
    reason: "memory",
    message: expect.stringContaining("no longer a folder"),
  });
  expect([readdirSync(`${folderOf(box)}/current`).sort(), box.read("private/key")]).toEqual([
    ["a b", "stamp"],
    "secret",
  ]);
});

scenario("more than 64 MiB fails the run before it publishes, and the memory stays as it was", async (box) => {
  const grow = '[ $HARNESS_RUN_ID = 1 ] || dd if=/dev/null of="$HARNESS_MEMORY_DIR/big" bs=1048576 seek=64';
  box.stub("publish", "true");
  box.config(shell("job", `${NOTE}; ${grow}`, "memory = true", 'on_success = ["publish"]'));
  await box.run(["run", "job"]);

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "failed",
    reason: "memory",
    message: "the memory folder cannot be kept: it holds more than the limit of 64 MiB",
  });

  expect([kept(box), box.calls("publish").length]).toEqual(["1\n", 1]);
});

scenario("a run that outlives serve keeps its copy, and a kill in the midst of a commit loses nothing", async (box) => {
  box.config(shell("job", `${NOTE}; ${GATE}; ${NOTE}`, "memory = true"));
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await atGate(box);
  await end(serve, "SIGKILL");
  box.write("go", "");
  await box.serve();
  await box.untilRun("job");

  renameSync(`${folderOf(box)}/current`, `${folderOf(box)}/next`);
  box.write(`${folderOf(box)}/current/half-removed`, "");
  box.write(`${folderOf(box)}/draft-9/half-written`, "");
  await box.run(["run", "job"]);

  expect(readdirSync(folderOf(box), { recursive: true })).toEqual(["current", "current/seen"]);
  expect(kept(box)).toBe("1\n1\n2\n2\n");
});

scenario("the agent is told where its memory is, and told again in a session that a reply continues", async (box) => {
  box.stub("claude", `${NOTE}\n${prints(result("done", { session_id: "s1" }))}`);
  box.config(claude("job", "memory = true"));

  await box.run(["run", "job"]);
  await box.run(["reply", "1", "More."]);

  const [first, second] = box.calls("claude");
  expect(first.argv.at(-1)).toMatch(RegExp(`^go\n\n## Memory\n.*${first.env.HARNESS_MEMORY_DIR}`, "s"));
  expect(second.argv.at(-1)).toMatch(RegExp(`^More.\n\n## Memory\n.*${second.env.HARNESS_MEMORY_DIR}`, "s"));
  expect(kept(box)).toBe("1\n2\n");
});

scenario(
  "a loop's roles get the filled-in goal and its context, and its memory is kept only when it passes",
  async (box) => {
    new Repository(box);
    box.stub("implement", `${NOTE}; echo $HARNESS_RUN_ID >work`);
    box.stub("verify", `echo '{"verdict": "'$HARNESS_PARAM_VERDICT'", "reason": "So."}'`);
    box.config(`[harness.job]
harness = "command"
workdir = "~/repo"
memory = true
params = { verdict = "pass" }
prompt_template = "Work on {{run.branch}}."
context = ["echo", "the items"]
[harness.job.loop]
max_ticks = 1
implement = { command = ["implement"] }
verify = { command = ["verify"] }`);

    expect(await box.json(["run", "job", "--set", "verdict=fail"])).toMatchObject({ reason: "out_of_ticks" });
    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });

    const [implementer, verifier] = ["implement", "verify"].map((role) => box.calls(role)[1].stdin);
    for (const briefing of [implementer, verifier])
      expect(briefing).toMatch(/Work on harness\/job\/2\..*>\nthe items\n</s);
    expect([implementer.includes("## Memory"), verifier.includes("## Memory"), kept(box)]).toEqual([
      true,
      false,
      "2\n",
    ]);
  },
);

scenario("harnesses with long Japanese names that differ only at the end each have their own memory", async (box) => {
  const names = ["一", "二"].map((last) => `${"記".repeat(37)}${last}`);
  const script = `${NOTE}; cat "$HARNESS_MEMORY_DIR/seen"`;
  box.config(names.map((name) => shell(`"${name}"`, script, "memory = true", step("on_success", "true"))).join(""));

  for (const name of [...names, ...names]) await box.run(["run", name]);

  expect(await history(box)).toMatchObject(
    ["1", "2", "1\n3", "2\n4"].map((answer) => ({ outcome: "success", answer })),
  );
});
