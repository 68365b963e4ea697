import { expect } from "bun:test";
import { appendFileSync, chmodSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { focus, onTerminal, retype } from "../support/dashboard.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane } from "../support/tmux.ts";
import { harnesses, job } from "../support/toml.ts";
import { until } from "../support/wait.ts";

const HANDWRITTEN = `\ufeff# My agents.

[harness.weekly]   # Mondays
harness     = "claude-code"
description = 'the old words'  # shown in lists
prompt_file = "~/prompts/weekly.md"
model       = "claude-opus-5"
schedule    = "0 9 * * 1"
env.TOKEN   = "hunter2-secret"
backend     = "tmux"
extra_args  = [
  "--add-dir", # for the notes
  "/tmp",
]

# The next one.
[harness.other]
command = ["true"]`.replaceAll("\n", "\r\n");

const untilSaved = (box, path, before) => until("the file is saved", () => box.read(path) !== before);

onTerminal(
  "saving changes one value's bytes, and keeps what the form does not show, the mode and a link",
  async (box) => {
    box.write("prompts/weekly.md", "The file's own contents.");
    const real = box.write("dotfiles/harness.toml", HANDWRITTEN);
    chmodSync(real, 0o640);
    mkdirSync(dirname(box.configPath), { recursive: true });
    symlinkSync(real, box.configPath);

    const pane = new Pane(box, [], { columns: 160, rows: 70 });
    await pane.shows("› weekly");
    pane.press("e");
    const form = await pane.shows("kept as written: backend");
    expect(form).toMatch(/prompt_file +~\/prompts\/weekly.md/);
    expect(form).toMatch(/Mon \d{4}-\d\d-\d\d 09:00:00/);
    expect(form).not.toMatch(/hunter2|own contents/);
    await retype(pane, "description", "the new words");
    pane.press("C-s");
    await pane.shows('Saved "weekly"');

    expect(box.read(real)).toBe(HANDWRITTEN.replace("the old words", "the new words"));
    expect(lstatSync(box.configPath).isSymbolicLink()).toBe(true);
    expect(statSync(real).mode & 0o777).toBe(0o640);
    expect(readdirSync(dirname(real))).toEqual(["harness.toml"]);
  },
);

onTerminal("an error shows beside its field, and nothing is written until it is mended", async (box) => {
  const config = job({ prompt: "hello", schedule: "@daily" });
  box.config(config);
  const pane = new Pane(box, ["edit", "job"]);
  await retype(pane, "schedule", "61 * * * *");
  await pane.shows(/schedule \* +61 \* \* \* \*\n +✗ schedule is not valid/);
  pane.press("C-s");
  await pane.shows("Not saved");
  expect(box.read(box.configPath)).toBe(config);

  await retype(pane, "schedule", "30 7 * * 5");
  await pane.shows(/Fri \d{4}-\d\d-\d\d 07:30:00/);
  pane.press("C-s");
  await untilSaved(box, box.configPath, config);
  expect(box.read(box.configPath)).toBe(config.replace("@daily", "30 7 * * 5"));
});

onTerminal("a file that changed meanwhile is not overwritten, and a second save keeps both changes", async (box) => {
  const config = job({ prompt: "hello", model: "small" });
  box.config(config);
  const pane = new Pane(box, ["edit", "job"]);
  await retype(pane, "model", "large");
  const theirs = 'description = "from elsewhere"\n';
  appendFileSync(box.configPath, theirs);
  pane.press("C-s");
  expect(await pane.shows("has changed on disk")).toContain("from elsewhere");
  expect(box.read(box.configPath)).toBe(config + theirs);

  pane.press("C-s");
  await untilSaved(box, box.configPath, config + theirs);
  expect(box.read(box.configPath)).toBe(config.replace("small", "large") + theirs);
});

onTerminal("a broken harness is mended in the drop-in that declares it, even while another is broken", async (box) => {
  const main = `[server]\nharness_d = "more"\n${harnesses({ other: { command: ["true"], retries: -1 } })}`;
  box.config(main);
  const config = '[job]\nharness = "codex"\nprompt = "hello"\nretries = "3"\nmodel = 4\n';
  const dropIn = box.write(".config/harness/more/job.toml", config);
  const pane = new Pane(box, ["edit", "job"]);
  await pane.shows(/› model +4\n +✗ model must be a string/);
  pane.press("C-u", "C-s");
  await pane.shows(/› retries +3\n +✗ retries must be a whole number/);
  pane.press("C-u", "3", "C-s");
  await untilSaved(box, dropIn, config);
  expect(box.read(dropIn)).toBe('[job]\nharness = "codex"\nprompt = "hello"\nretries = 3\n');
  expect(box.read(box.configPath)).toBe(main);
});

onTerminal("a new harness needs a free name, goes into the current project, and keeps a pasted prompt", async (box) => {
  const config = job({ prompt: "hello" });
  const path = box.write("shop/harness.toml", config);
  const pane = new Pane(box, ["edit"], { cwd: box.path("shop") });
  await retype(pane, "name", "job");
  pane.press("C-s");
  expect(await pane.shows("Not saved")).toMatch(/that name is taken[\s\S]*choose an agent/);
  await retype(pane, "name", "second");
  await focus(pane, "harness");
  pane.press("Right", "Tab");
  pane.tmux("set-buffer", 'Say "hi".\n$HOME \\ 日本');
  pane.tmux("paste-buffer", "-p");
  pane.press("C-j", "!", "C-s");
  await untilSaved(box, path, config);
  const saved = await box.json(["describe", "second"], { cwd: "shop" });
  expect(saved).toMatchObject({ name: "shop/second", adapter: "claude-code", prompt: 'Say "hi".\n$HOME \\ 日本\n!' });
});

onTerminal("leaving the form asks before it drops changes, and writes nothing", async (box) => {
  const config = job({ prompt: "hello" });
  box.config(config);
  const pane = new Pane(box, []);
  await pane.shows("› job");
  pane.press("e");
  await retype(pane, "model", "large");
  pane.press("Escape");
  await pane.shows("Discard your changes?");
  pane.press("y");
  await pane.shows("› job");
  expect(box.read(box.configPath)).toBe(config);
});

onTerminal(
  "a rename keeps comments, sub-tables and profiles, says where the history is, and waits for a run",
  async (box) => {
    const main = "[server]\nharness_d = \"more\"\n[profile.day]\nharnesses = ['job'] # mine\n";
    const config =
      '# About it.\n[harness.job] # job\ncommand = ["work", "job"]\nmemory = true\n\n[harness.job.env]\njob = "job"\n';
    box.config(main);
    const dropIn = box.write(".config/harness/more/job.toml", config);
    box.script("work", 'until [ -e "$HOME/go" ]; do sleep 0.1; done');
    const run = box.start(["run", "job"]);
    await box.untilRun("job", ({ outcome }) => outcome === "running");
    const pane = new Pane(box, ["edit", "job"]);
    await retype(pane, "name", "a.b");
    pane.press("C-s");
    expect(await pane.shows("Not saved")).toContain("cannot be renamed while it runs");

    box.write("go", "");
    await run.done;
    chmodSync(box.configPath, 0o444);
    pane.press("C-s");
    const screen = await pane.shows("is read-only");
    expect(screen).toMatch(/history stays under the old name \(harness runs\s+job\)/);
    expect(screen.match(/memory\s+starts\s+empty/g)).toHaveLength(1);
    expect(box.read(dropIn)).toBe(config);

    chmodSync(box.configPath, 0o644);
    pane.press("C-s");
    await untilSaved(box, box.configPath, main);
    expect(box.read(box.configPath)).toBe(main.replace("job", "a.b"));
    expect(box.read(dropIn)).toBe(config.replaceAll("harness.job", 'harness."a.b"'));
    expect(await box.json(["runs", "job"])).toHaveLength(1);
  },
);

onTerminal(
  "variables are replaced, removed and added, and no value is on the screen until it is asked for",
  async (box) => {
    const config =
      '[harness.job]\ncommand = ["true"]\n[harness.job.env]\nKEPT = "hunter1" # why\nOLD = "hunter2"\nGONE = ""\n';
    box.config(config);
    const pane = new Pane(box, ["edit", "job"], { rows: 100 });
    const paste = (text) => pane.tmux("set-buffer", text, ";", "paste-buffer", "-p");
    await focus(pane, "KEPT");
    pane.press("x", "BSpace", "C-r");
    expect(await pane.shows(/› KEPT +hunter1/)).not.toContain("hunter2");
    await focus(pane, "OLD");
    paste("hunter3\n");
    await focus(pane, "GONE");
    pane.press("C-x", "Tab");
    pane.type("bad-name=hunter8\x18\tTYPED=hunter4=\t");
    paste("A=hunter9\nB=hunter0\n");
    pane.press("Tab");
    paste("PASTED=hunter5\nhunter6\n");
    expect(await pane.shows(/GONE \* +to be removed\n.*\n +TYPED \* +•+\n.*\n.*\n› PASTED \* +•{16}/)).not.toContain(
      "hunter",
    );

    appendFileSync(box.configPath, 'THEIRS = "hunter7"\n');
    pane.press("C-s");
    expect(await pane.shows("has changed on disk")).not.toContain("hunter");
    pane.press("C-s");
    await until("the file is saved", () => box.read(box.configPath).includes("PASTED"));
    expect(box.read(box.configPath)).toBe(
      `${config.replace("hunter2", "hunter3").replace('GONE = ""\n', "")}THEIRS = "hunter7"\nTYPED = "hunter4="\nA = "hunter9"\nB = "hunter0"\nPASTED = """\nhunter5\nhunter6\n"""\n`,
    );
  },
);

onTerminal(
  "a missing prompt file is created from the form, and one that has appeared meanwhile is left alone",
  async (box) => {
    const config = job({ prompt_file: "~/prompts/new.md" });
    box.config(config);
    const pane = new Pane(box, ["edit", "job"]);
    await pane.shows(/› prompt_file .*\n +✗ prompt_file does not exist/);
    pane.type("\tBump the\ndependencies.");
    await pane.shows(/new.md\n› its text \* +Bump the\n +dependencies/);
    box.write("prompts/new.md", "theirs");
    pane.press("C-s");
    await pane.shows("Not saved");
    expect(box.read("prompts/new.md")).toBe("theirs");

    await retype(pane, "prompt_file", "deep/er.md");
    pane.press("C-s");
    await untilSaved(box, box.configPath, config);
    expect(box.read(".config/harness/deep/er.md")).toBe("Bump the\ndependencies.\n");
    expect((await box.json(["validate"])).problems.filter(({ severity }) => severity === "error")).toEqual([]);
  },
);

onTerminal("an enabled resident that was stopped starts under its new name, as the form says", async (box) => {
  box.config(job({ harness: "generic", args: ["-c", "sleep 600"], enabled: true }));
  await box.serve();
  await box.run(["stop", "job"]);
  const pane = new Pane(box, [], { columns: 160 });
  await pane.shows(/› job +stopped/);
  pane.press("e");
  await retype(pane, "name", "other");
  await pane.shows("serve starts it");
  pane.press("C-s");
  await pane.shows(/› other +running/);
});

scenario("edit refuses an unknown name, and a pipe for a terminal", async (box) => {
  box.config(job({ prompt: "hello" }));
  expect(await box.run(["edit", "jbo"])).toMatchObject({ code: 2, stderr: expect.stringContaining('mean "job"') });
  expect(await box.run(["edit", "job"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("needs a terminal"),
  });
});

onTerminal("an edited text keeps its tabs and control characters, and a paste keeps its spacing", async (box) => {
  const config = job({ prompt: "all:\n\tmake \x1b[1m␉\u202e\r\nend", description: "a\tb" });
  box.config(config);
  const pane = new Pane(box, ["edit", "job"]);
  await focus(pane, "prompt");
  await pane.shows("␉make ␛[1m");
  pane.type("!");
  await focus(pane, "description");
  pane.press("C-e");
  pane.tmux("set-buffer", "x  y\tz\n");
  pane.tmux("paste-buffer", "-p");
  await pane.shows("a␉bx  y␉z");
  pane.press("C-s");
  await untilSaved(box, box.configPath, config);
  expect(await box.json(["describe", "job"])).toMatchObject({
    prompt: "all:\n\tmake \x1b[1m␉\u202e\r\nend!",
    description: "a\tbx  y\tz",
  });
});

onTerminal("a read-only config is not written, and the form keeps the changes until it can be", async (box) => {
  const config = job({ prompt: "hello", description: "old" });
  chmodSync(box.config(config), 0o444);
  const pane = new Pane(box, ["edit", "job"]);
  await pane.shows("Edit job (read-only file)");
  await retype(pane, "description", "new");
  pane.press("C-s");
  await pane.shows("is read-only, so nothing was written");
  expect(box.read(box.configPath)).toBe(config);
  expect(readdirSync(dirname(box.configPath))).toEqual(["harness.toml"]);

  chmodSync(box.configPath, 0o644);
  pane.press("C-s");
  await untilSaved(box, box.configPath, config);
  expect(box.read(box.configPath)).toBe(config.replace("old", "new"));
});
