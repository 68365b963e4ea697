import { expect } from "bun:test";
import { focus, onTerminal, retype } from "../support/dashboard.ts";
import { shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const TALL = { columns: 120, rows: 110 };

const PRESET = `[preset.base]
command = ["echo", "hunter2-secret"]
timeout = "5m"
memory = true
env.TOKEN = "hunter2-secret"
params.depth = "3"

[harness.job]
extends = "base"
params = { old = "1", label = "bug" }
`;

scenario("describe says what is inherited and from where, without a secret", async (box) => {
  box.config(PRESET);

  const { stdout } = await box.run(["describe", "job"]);
  const view = await box.json(["describe", "job"]);

  expect(stdout).toMatch(/^ +timeout = 5m \(from base\)$.*^ +env.TOKEN \(from base\)$/ms);
  expect(stdout).toMatch(/^memory +~\/.local\/state\/harness\/memory\/job\/current$/m);
  expect(view).toMatchObject({ extends: ["base"], inherited: { "params.depth": { preset: "base", value: "3" } } });
  expect(stdout + JSON.stringify(view)).not.toContain("hunter2");
});

onTerminal("the form shows what is inherited, edits parameters, and saves only overrides", async (box) => {
  box.config(PRESET);
  const pane = new Pane(box, ["edit", "job"], TALL);
  const form = await pane.shows(/timeout +5m \(from base\)/);
  expect(form).toMatch(/memory +true \(from base\)/);
  expect(form).toContain("params.depth = 3 (from base)");
  expect(form).toContain("env.TOKEN (from base)");

  await retype(pane, "timeout", "9m");
  await focus(pane, "old");
  pane.press("C-x");
  await retype(pane, "label", "chore");
  await retype(pane, "params", "issue=");
  await pane.shows(/^› issue \*/m);
  pane.press("C-s");
  await until("the file is saved", () => box.read(box.configPath) !== PRESET);

  expect(box.read(box.configPath)).toBe(
    PRESET.replace('{ old = "1", label = "bug" }', '{ label = "chore", issue = "" }\ntimeout = "9m"'),
  );
});

onTerminal(
  "the form keeps a command that is a string one, and makes one of a list that gains an operator",
  async (box) => {
    const before = `[harness.job]\ncommand = ["true"]\nprecondition = 'test -e "$HOME/go"'\ncheck = [\n  "make",\n]\n`;
    box.config(before);
    const pane = new Pane(box, ["edit", "job"], TALL);
    await pane.shows(/precondition +test -e "\$HOME\/go"/);

    await retype(pane, "precondition", 'test -s "$HOME/go"');
    await retype(pane, "check", "make && make test");
    pane.press("C-s");
    await until("the file is saved", () => box.read(box.configPath) !== before);

    expect(box.read(box.configPath)).toBe(
      `[harness.job]\ncommand = ["true"]\nprecondition = 'test -s "$HOME/go"'\ncheck = "make && make test"\n`,
    );
  },
);

onTerminal("the form creates a template's file", async (box) => {
  box.config('[harness.job]\nharness = "claude-code"\nprompt_template_file = "job.md"\n');
  const pane = new Pane(box, ["edit", "job"], TALL);
  await pane.shows(/^› prompt_template_file/m);
  pane.press("Tab");
  pane.type("It is {{run.date}}.");
  pane.press("C-s");
  await until("the file is made", () => box.read(".config/harness/job.md"));

  expect(box.read(".config/harness/job.md")).toBe("It is {{run.date}}.\n");
});

onTerminal("a rename rewrites each after, and a harness that others follow cannot be deleted", async (box) => {
  const main = (name) =>
    `[server]\nharness_d = "d"\n${shell(name, "true")}${shell("second", "true", `after = '${name}'`, 'env.after = "first"')}`;
  const dropIn = (name) =>
    `[preset.late]\nafter = ["second", "${name}"]\n${shell("third", "true", 'extends = "late"')}`;
  box.config(main("first"));
  const other = box.write(".config/harness/d/more.toml", dropIn("first"));
  const pane = new Pane(box, [], { columns: 160, rows: 40 });
  await pane.shows("› first");

  pane.press("d");
  await pane.shows('cannot be deleted while it is in the after of "second", "third"');
  pane.press("e");
  await retype(pane, "name", "collect");
  pane.press("C-s");
  await pane.shows('Saved "collect"');

  expect([box.read(box.configPath), box.read(other)]).toEqual([main("collect"), dropIn("collect")]);
});

onTerminal("a harness whose events wait is not renamed, which would cancel them", async (box) => {
  box.config(shell("first", "true") + shell("next", "true", 'after = "first"'));
  await box.run(["run", "first"]);
  const pane = new Pane(box, ["edit", "next"], TALL);

  await retype(pane, "name", "other");
  pane.press("C-s");

  expect(await pane.shows("Not saved")).toContain("cannot be renamed while runs of it wait");
});

onTerminal("the form previews the firings inside the operating hours, in serve's zone", async (box) => {
  box.config(shell("job", "true", 'schedule = "0 * * * *"', 'operating_hours = "Sun 09:30-10:30"'));
  await box.serve([], { env: { TZ: "Asia/Tokyo" } });

  const form = await new Pane(box, ["edit", "job"], TALL).shows("Asia/Tokyo");

  expect(form.match(/Sun [\d-]{10} 01:00:00/g)).toHaveLength(3);
});
