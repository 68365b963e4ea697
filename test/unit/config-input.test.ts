/** What the load checks of placeholders, parameters and sources. */
import { describe, expect, test } from "bun:test";
import { Catalog } from "../../src/config/catalog.ts";
import { loadProject } from "../../src/config/read/load.ts";
import { loader, oneShot, script } from "../support/config.ts";
import { harnesses, job } from "../support/toml.ts";

const { box, load, loadClean, expectOnly } = loader();
const template = (text, keys) => job({ prompt_template: text, ...keys });
const argv = (words, keys) => harnesses({ job: { argv: words, ...keys } });
const steps = (links) =>
  harnesses(Object.fromEntries(Object.entries(links).map(([name, after]) => [name, { command: ["tool"], after }])));
const webhook = (keys) =>
  `[server]\nwebhook_listen = "127.0.0.1:8484"\n[webhook.ci]\nsecret = "\${S}"\nenv_file = "hook.env"\n${keys}\n`;
const ON_CI = { triggers: ["webhook.ci"] };
box.write("hook.env", "S=hunter2");
box.write("wrong.md", "Fix\n{{run.idd}} and {{run.idd}}");
box.write("fix.md", "Fix {{params.issue}}");
box.write("slip.md", "Fix {{ issue }}");
const ISSUE = { params: { issue: "" } };
box.write("in [box]/.keep", "");

describe("an error", () => {
  test.each([
    ['Did you mean "run.id"?', job({ prompt_template_file: "wrong.md" })],
    ["prompt_template_file does not exist", job({ prompt_template_file: "missing.md" })],
    ["names a parameter that is not declared", template("{{params.issue?}}")],
    ["names a parameter that is not declared", template("{{params.constructor}}")],
    ["Rename prompt to prompt_template", oneShot({ prompt: "{{params.a}}", params: { a: "" } })],
    ["precondition is taken as it stands", script({ precondition: ["tool", "{{params.a}}"], params: { a: "" } })],
    ["Rename prompt_file to prompt_template_file", job({ prompt_file: "fix.md", ...ISSUE })],
    ["system_prompt_file is taken as it stands", oneShot({ system_prompt_file: "fix.md", ...ISSUE })],
    ["loop is taken as it stands", oneShot({ loop: { verify: { prompt_file: "fix.md" } }, ...ISSUE })],
    ["env is taken as it stands", script({ env: { N: "{{params.issue}}" }, ...ISSUE })],
    ["{{params.issue}} is not filled in", script({ check: ["tool", "{{run.id}}", "{{params.issue}}"], ...ISSUE })],
    ["model is taken as it stands", oneShot({ model: "{{params.issue}}", ...ISSUE })],
    ["worktree_base is taken", oneShot({ worktree: true, worktree_base: "{{params.issue}}", ...ISSUE })],
    ["fallback is taken", `${oneShot(ISSUE)}[[harness.job.fallback]]\nextra_args = ["{{params.issue}}"]`],
    ["loop is taken as it stands", oneShot({ loop: { verify: { prompt: "{{params.issue}}" } }, ...ISSUE })],
    ["Set worktree = true", template("{{run.branch}}")],
    ["Set memory = true", script({ on_success: ["tool", "{{run.memory_dir}}"] })],
    ["Set model", template("{{model}}")],
    ["Only on_success", template("{{run.answer_file}}")],
    ["before the branch is made", oneShot({ worktree: true, context: ["tool", "{{run.branch}}"] })],
    ["the program's name", oneShot({ context: ["{{harness.name}}"] })],
    ["the program's name", argv(["{{prompt}}"], { prompt: "go" })],
    ["would run its value as code", argv(["sh", "-c", "echo {{prompt}}"], { prompt: "go" })],
    ["will run the prompt as code", job({ command: ["sh", "-c", "x {prompt_content}"], prompt_template: "go" })],
    [
      "will run the prompt as code",
      oneShot({ context: ["x"], fallback: { command: ["sh", "-c", "x {prompt_content}"] } }),
    ],
    ["argv needs a prompt", argv(["tool", "{{prompt_file}}"], { schedule: "@daily" })],
    ["A resident has only", argv(["tool", "{{run.id}}"])],
    ["A resident has only", argv(["tool", "{{run.nonsense?}}"])],
    ["argv alone makes a resident", argv(["tool"], { timeout: "1m" })],
    ["command and argv are both set", script({ argv: ["tool"] })],
    ["argv does not apply to the claude-code kind", oneShot({ argv: ["tool"] })],
    ['"file" is for a command', oneShot({ prompt_delivery: "file" })],
    ["Take {{prompt}} out", argv(["tool", "{{prompt}}"], { prompt: "go", prompt_delivery: "file" })],
    ["context requires a prompt", script({ context: ["tool"] })],
    ["fired by schedule has nobody", script({ params: { a: "" }, schedule: "@daily" })],
    ["fired by enabled has nobody", script({ params: { a: "" }, enabled: true })],
    ["fired by watch has nobody", script({ params: { a: "" }, watch: "*.csv" })],
    ["has a required parameter", `${script({ params: { a: "" } })}[profile.p]\nharnesses = ["job"]`],
    ["would both be HARNESS_PARAM_ID", script({ params: { id: "1", ID: "2" } })],
    ['Rename "a-b"', script({ params: { "a-b": "1" } })],
    ['there is no webhook "ci"', script({ triggers: ["webhook.ci"] })],
    ['"ci" is not a source', script({ triggers: ["ci"] })],
    ["not a valid glob", script({ watch: "*.{csv,tsv" })],
    ["not a valid glob", script({ watch: "[a-z/*.csv" })],
    ['Did you mean "collect"?', steps({ collect: [], sort: "colect" })],
    ["a resident, which has no runs", steps({ a: "shell" }) + harnesses({ shell: { harness: "generic" } })],
    ["cycle: a after a", steps({ a: "a" })],
    ["cycle: c after a after b after c", steps({ a: "b", b: ["d", "c"], c: "a", d: [] })],
    ["ends as it starts", script({ operating_hours: "09:00-09:00" })],
  ])("%s", (words, toml) => void expectOnly("error", toml, words));
});

describe("a warning", () => {
  test.each([
    ["each one will fail", template("{{event.path}}", { watch: "*.csv", schedule: "@daily" })],
    ["Set triggers", template("{{event.number}} {{event.path}}", { watch: "*.csv" })],
    ["a webhook of GitHub", webhook('verify = "bearer"') + template("{{event.repo}}", ON_CI)],
    ['"Merge Request Hook"', webhook('verify = "gitlab"\nevents = ["Push Hook", "push"]')],
    ['sends no event "issues.opened"', webhook('verify = "github"\nevents = ["issues", "issues.opened"]')],
    ["Rename command to argv", script({ command: ["tool", "{{event.path}}"], watch: "*.csv" })],
    ["The placeholder is {{params.issue}}", job({ prompt_file: "slip.md", ...ISSUE })],
    ["fallback is taken as it stands", oneShot({ fallback: { command: ["tool", "{{run.id}}"] } })],
    ["{{run.date}} is not filled in", script({ command: ["touch", "backup-{{run.date}}"] })],
    ...["issue", "ISSUE?", "param.issue", "Params.issue", "parameters.issue", "params_issue"].map((slip) => [
      `{{${slip}}} is not a placeholder, and is passed on as it is Did you mean {{params.issue}}?`,
      template(`Fix {{${slip}}}`, ISSUE),
    ]),
    ["Did you mean {{params.issue}}?", job({ prompt_template_file: "slip.md", ...ISSUE })],
    ["Did you mean {{run.id}}?", script({ on_success: ["tool", "{{run_id}}"] })],
    ["Did you mean {{event.path}}?", template("{{evnt.path}}", { watch: "*.csv", context: ["cat"] })],
    ["Did you mean {{prompt}}?", argv(["tool", "{{PROMPT}}"], { prompt: "go" })],
    ["leaves watch armed", script({ watch: "*.csv", enabled: false })],
    ["all outside operating_hours", script({ schedule: "0 17 * * *", operating_hours: "09:00-17:00" })],
    ["Add {{model}} to argv", argv(["tool"], { prompt: "go", model: "m" })],
    ["max_queued has no effect", script({ max_queued: 5 })],
    ["timezone has no effect", script({ timezone: "UTC", watch: "*.csv" })],
    ["catch_up has no effect", script({ catch_up: true, watch: "*.csv" })],
    ["the watched folder does not exist", script({ watch: "nowhere/*.csv" })],
  ])("%s", (words, toml) => void expectOnly("warning", toml, words));
});

test.each([
  oneShot({ prompt: "{{run.nonsense}} {{untrusted x}} {{params.a}} {{event.id}}" }),
  oneShot({ description: "Fixes {{params.issue}}", ...ISSUE }),
  oneShot({ prompt: "{{ model }} {{ run_id }} {{ user.name }}" }),
  template("{{.issue}} {{ .Params.issue }} ${{ inputs.issue }} {{ issue.title }} {{literal_open}}issue}}", ISSUE),
  template("{{ row.id }} {{ name }} {{ date }} {{ event_id }} {{Model}} {{end}}", { params: { end: "" } }),
  webhook('verify = "gitea"') + template("{{event.repo}}", ON_CI),
  script({ schedule: "* * * * *", operating_hours: "Sun 09:00-09:01" }),
  script({ schedule: "0 9 13 * *", operating_hours: "Fri 09:00-17:00" }),
  template("{{run.branch?}} {{ .Values.x }} {{prompt}} {{literal_open}}run.x}} {{params.a}}", { params: { a: "" } }),
  script({ watch: "in [box]/**/[]a]*.{csv,tsv}" }),
  steps({ a: [], b: "a", c: "a", d: ["b", "c", "b"] }),
])("this loads with no remark: %j", (toml) => void loadClean(toml));

test("operating_hours with no zone of its own is in the harness's timezone", () => {
  const [{ operatingHours }] = loadClean(script({ operating_hours: "09:00-17:00", timezone: "Asia/Tokyo" })).harnesses;
  expect(operatingHours).toBe("TZ=Asia/Tokyo 09:00-17:00");
});

test("a cycle of 5,000 is one short error", () => {
  const ring = Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`s${at}`, `s${(at + 1) % 5000}`]));
  expect(expectOnly("error", steps(ring), "after s7 after …").problems[0].message.length).toBeLessThan(200);
});

describe("after, across files", () => {
  function catalogOf(main, projects) {
    const loaded = load(steps(main));
    const files = Object.entries(projects).map(([name, links]) => box.write(`${name}/harness.toml`, steps(links)));
    return new Catalog(
      loaded,
      files.map((file) => loadProject(file, loaded.settings)),
    );
  }
  const said = ({ problems }) => problems.map(({ severity, harness, message }) => `${severity} ${harness}: ${message}`);

  test("a plain name is the project's own", () => {
    const catalog = catalogOf({ last: "app/b" }, { app: { a: [], b: "a" } });
    expect([said(catalog), catalog.get("app/b").after]).toEqual([[], ["app/a"]]);
  });

  test("a cycle through two projects stops one harness, and is told once", () => {
    const catalog = catalogOf({}, { app: { a: "lib/b" }, lib: { b: "app/a" } });
    expect(said(catalog)).toEqual(["error lib/b: after makes a cycle: lib/b after app/a after lib/b"]);
    expect(catalog.harnesses.map(({ error }) => error !== null)).toEqual([false, true]);
    expect(said(new Catalog(catalog.main, catalog.projects))).toEqual(said(catalog));
  });

  test("a name that a project lacks is an error, and a project that is not up a warning", () => {
    expect(said(catalogOf({ x: "app/gone", y: "away/a" }, { app: { a: [] } }))).toEqual([
      'error x: after names "app/gone", which is not a harness',
      'warning y: after names "away/a", but no project "away" is up',
    ]);
  });
});
