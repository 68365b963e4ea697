import { expect } from "bun:test";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";
import { until } from "../support/wait.ts";

const named = (...names) => harnesses(Object.fromEntries(names.map((name) => [name, { command: ["echo", name] }])));
const served = async (box) => (await box.api("GET", "/v1/harnesses")).body.map((each) => each.name).join(" ");
const untilServed = (box, names) => until(`serve has ${names}`, async () => (await served(box)) === names);
const saveAtomically = (box, path, text) => renameSync(box.write(`${path}.new`, text), box.path(path));

scenario("serve follows one atomic save after another", async (box) => {
  box.config(named("a"));
  await box.serve();

  for (const name of ["b", "c"]) {
    saveAtomically(box, box.configPath, named(name));
    await untilServed(box, name);
  }
  expect(await box.json(["trigger", "c", "--wait"])).toMatchObject({ answer: "c" });
});

scenario("serve follows a symlinked config when its target is saved and when it is repointed", async (box) => {
  mkdirSync(dirname(box.configPath), { recursive: true });
  symlinkSync(box.write("dotfiles/one.toml", named("a")), box.configPath);
  await box.serve();

  saveAtomically(box, "dotfiles/one.toml", named("b"));
  await untilServed(box, "b");
  symlinkSync(box.write("other/two.toml", named("c")), box.path("link"));
  renameSync(box.path("link"), box.configPath);
  await untilServed(box, "c");
  box.write("other/two.toml", named("d"));
  await untilServed(box, "d");
});

scenario("serve follows drop-ins as they are added, edited and removed", async (box) => {
  mkdirSync(box.path("d"));
  box.config(`[server]\nharness_d = "~/d"\n${named("main")}`);
  await box.serve();

  box.write("d/x.toml", named("a"));
  await untilServed(box, "main a");
  box.write("d/x.toml", named("b"));
  await untilServed(box, "main b");
  rmSync(box.path("d/x.toml"));
  await untilServed(box, "main");
});

scenario("a bad edit leaves the last good config in force, and stays visible until it is mended", async (box) => {
  box.config(named("a"));
  const serve = await box.serve();

  box.config(`${named("b")}modle = "m"\n`);

  await until("the pane has the error", () => serve.stdout.includes('unknown key "modle"'));
  expect(await box.run(["list"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^a +idle/m),
    stderr: expect.stringContaining('harness.toml:3:1: error: harness "b": unknown key "modle"'),
  });
  expect(await box.run(["reload"])).toMatchObject({ code: 2 });
  expect(await box.json(["trigger", "a", "--wait"])).toMatchObject({ answer: "a" });

  box.config(named("b"));
  await untilServed(box, "b");
  expect(await box.run(["list"])).toMatchObject({ stderr: "" });
});

scenario("a run in progress is not disturbed when its harness is taken out of the config", async (box) => {
  box.config(job({ command: ["sh", "-c", "echo $$ >pid; until [ -e go ]; do sleep 0.05; done"], enabled: true }));
  await box.serve();
  await box.untilPid("pid");

  box.config(named("other"));
  await untilServed(box, "other");
  box.write("go", "");

  expect(await box.untilRun("job")).toMatchObject({ outcome: "success" });
});

scenario("--keep-going serves the sound harnesses, and a broken one once its prompt file is there", async (box) => {
  box.config(named("sound") + job({ command: ["cat"], prompt_file: "~/p.md" }));
  const serve = await box.serve(["--keep-going"]);

  expect(await box.json(["trigger", "sound", "--wait"])).toMatchObject({ outcome: "success" });
  expect(await box.run(["trigger", "job"])).toMatchObject({ code: 2, stderr: expect.stringContaining("p.md") });
  expect(serve.stdout).toContain("prompt_file does not exist");

  box.write("p.md", "mended");
  await until("the error has gone", async () => (await box.api("GET", "/v1/harnesses/job")).body.error === null);
  expect(await box.json(["trigger", "job", "--wait"])).toMatchObject({ answer: "mended" });
});

scenario("with watch_config off, serve reloads on request and, having no terminal, on SIGHUP", async (box) => {
  const unwatched = (name) => box.config(`[daemon]\nwatch_config = false\n${named(name)}`);
  unwatched("a");
  const serve = await box.serve();

  unwatched("b");
  expect(await box.json(["list"])).toMatchObject([{ name: "a" }]);
  expect(await box.json(["reload"])).toEqual({ ok: true, problems: [] });
  expect(await served(box)).toBe("b");

  unwatched("c");
  serve.kill("SIGHUP");
  await untilServed(box, "c");
});

scenario("watching a config that lies in the state folder does not cost serve its locks", async (box) => {
  const env = { HARNESS_STATE_DIR: box.path(".config/harness") };
  box.config('[harness.job]\ncommand = ["true"]\nschedule = "@every 1s"\n');
  await box.serve([], { env });

  // Each reader that believed itself the last would delete the log that serve goes on writing to.
  await until("three runs are seen", async () => (await box.json(["runs"], { env })).length >= 3);

  expect(await box.run(["serve"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already running"),
  });
});
