import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { focus, onTerminal, retype } from "../support/dashboard.ts";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane } from "../support/tmux.ts";
import { harnesses, job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

const WAITS_FOR_GO = 'echo working on it; until [ -e "$HOME/go" ]; do sleep 0.1; done; echo all done';

/** The dashboard in a shell that says how it exited and how it left the terminal. */
const inShell = (box, options) =>
  new Pane(box, [], { ...options, program: ["sh", "-c", '"$@"; echo "exit $?"; stty -a; read _', "sh", ...HARNESS] });

scenario("with no verb and no terminal, harness prints its help; a misspelt verb is still an error", async (box) => {
  for (const args of [[], ["--config", "other.toml", "--json"]])
    expect(await box.run(args)).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage: harness") });
  expect(await box.run(["lsit"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean list?") });
  expect((await box.run(["--nonsense"])).code).toBe(2);
});

onTerminal("from no config at all, a harness is created, run and read without leaving the dashboard", async (box) => {
  box.stub("claude", "echo the answer is 42");
  const pane = inShell(box);
  await pane.shows("There are no harnesses");
  pane.press("n");
  await retype(pane, "name", "first");
  await focus(pane, "harness");
  pane.type("c");
  await retype(pane, "prompt", "What is the answer?");
  pane.press("C-s");
  await pane.shows(/› first +idle +What is the answer\?/);
  expect(box.read(box.configPath)).toBe('[harness.first]\nharness = "claude-code"\nprompt = "What is the answer?"\n');

  pane.press("r");
  await pane.shows(/✓ success[\s\S]*the answer is 42/);
  expect(box.calls("claude").map(({ argv }) => argv.at(-1))).toEqual(["What is the answer?"]);
  pane.press("h");
  await pane.shows(/› 1 .* manual +✓ success/);
  pane.press("Enter");
  await pane.shows(/first · run 1 .*\n the answer is 42/);
  pane.press("q", "q", "q");
  const after = await pane.shows(/exit 0[\s\S]* icanon/);
  expect(after).not.toContain("Harnesses");
});

onTerminal("s in the history cancels one waiting run, and the one under way goes on", async (box) => {
  box.script("work", WAITS_FOR_GO);
  box.config(job({ command: ["work"] }));
  await box.serve();
  await box.run(["trigger", "job"]);
  await box.run(["trigger", "job", "--at", "in 2h"]);
  const pane = new Pane(box, []);
  await pane.shows(/› job +running/);

  pane.press("h");
  await pane.shows(/› 2 .* queued/);
  pane.press("s");
  await pane.shows("Stop run 2?");
  pane.press("y");

  await pane.shows(/› 2 .* cancelled/);
  box.write("go", "");
  expect(await box.untilRun("job", (run) => run.id === 1 && run.ended_at)).toMatchObject({ outcome: "success" });
});

onTerminal("a run started with serve down shows its activity, and outlives the dashboard's terminal", async (box) => {
  box.script("work", WAITS_FOR_GO);
  const config = box.write("elsewhere.toml", job({ command: ["work"] }));
  const pane = new Pane(box, ["--config", config]);
  await pane.shows("serve is not running");
  pane.press("r");
  await pane.shows(/› job +running[\s\S]*working on it/);
  const pid = pane.tmux("display-message", "-p", "#{pane_pid}").trim();
  pane.close();
  await until("the dashboard has gone", () => !isAlive(pid));
  box.write("go", "");
  box.env.HARNESS_CONFIG = config;
  expect(await box.untilRun("job")).toMatchObject({ outcome: "success", answer: expect.stringContaining("all done") });
});

onTerminal("with serve down, a finished run that nobody watched does not keep the next from starting", async (box) => {
  box.script("work", WAITS_FOR_GO);
  box.config(job({ command: ["work"] }));
  const first = box.start(["run", "job"]);
  await until("it works", () => first.stdout.includes("working on it"));
  const { pid } = await box.json(["describe", "job"]);
  first.kill("SIGKILL");
  box.write("go", "");
  await until("its command has ended", () => !isAlive(pid));
  const pane = new Pane(box, []);
  await pane.shows("nobody is watching");

  pane.press("r");

  await box.untilRun("job", (run) => run.id === 2 && run.ended_at);
  expect(await box.json(["runs"])).toMatchObject([{ outcome: "success" }, { outcome: "success" }]);
});

onTerminal("with serve down, a project's run is carried out though the dashboard is quit at once", async (box) => {
  box.write("shop/harness.toml", job({ command: ["pwd"] }));
  await box.run(["up"], { cwd: "shop" });
  const pane = new Pane(box, []);
  await pane.shows("› shop/job");

  pane.press("r", "q");

  expect(await box.untilRun("shop/job")).toMatchObject({ outcome: "success", answer: box.path("shop") });
});

onTerminal("it follows serve as that comes and goes, and runs, stops, pauses and resumes through it", async (box) => {
  box.script("work", WAITS_FOR_GO);
  box.config(job({ command: ["work"], schedule: "0 0 29 2 *" }));
  const pane = new Pane(box, []);
  await pane.shows("serve is not running");
  const serve = await box.serve();
  expect(await pane.shows("serving")).not.toContain("serve is not running");

  pane.press("r");
  await pane.shows("working on it");
  pane.press("s");
  await pane.shows('Stop "job"?');
  pane.press("y");
  await pane.shows("■ cancelled (operator)");
  pane.press("p");
  await pane.shows(/› job +paused/);
  expect((await box.json(["describe", "job"])).state).toBe("paused");
  pane.press("p");
  await pane.shows(/› job +scheduled/);

  serve.kill("SIGKILL");
  await pane.shows("serve is not running");
});

onTerminal("a config error and a missing prompt file show until they are mended", async (box) => {
  const config = job({ prompt_file: "~/p.md" });
  box.config(config);
  box.write("p.md", "hello");
  await box.serve();
  const pane = new Pane(box, []);
  await pane.shows(/› job +idle +~\/p.md/);
  rmSync(box.path("p.md"));
  await pane.shows("~/p.md (missing)");
  box.write("p.md", "hello");

  box.config(`${config}modle = "x"\n`);
  await pane.shows(/The config has 1 error; serve goes on[\s\S]*unknown key\s+"modle"/);
  pane.press("!");
  await pane.shows('Did you mean "model"?');
  pane.press("q");
  box.config(config);
  await pane.shows(/serving\n─ Harnesses/);
});

onTerminal("the filter narrows a thousand harnesses, and delete asks first and spares the rest", async (box) => {
  const tables = Array.from({ length: 1000 }, (_, index) => harnesses({ [`job-${index}`]: { command: ["true"] } }));
  const config = `${tables.join("\n")}\n[profile.day]\nharnesses = ["job-999"]\n`;
  box.config(config);
  const pane = new Pane(box, []);
  await pane.shows("1/1000");
  pane.press("G", "d");
  await pane.shows('Delete "job-999"');
  pane.press("y");
  await pane.shows(/not deleted.*profile "day"/);

  pane.type("/job-512");
  pane.press("Enter", "d", "n", "d");
  expect(await pane.shows('Delete "job-512"')).toContain(" 1/1 ");
  expect(box.read(box.configPath)).toBe(config);
  pane.press("y");
  await pane.shows('Deleted "job-512"');
  expect(box.read(box.configPath)).toBe(config.replace(`${tables[512]}\n`, ""));
});

onTerminal("the editor gets the prompt file and the keyboard, and the dashboard comes back after it", async (box) => {
  box.config(job({ prompt_file: "~/my $(prompt).md" }));
  box.write("my $(prompt).md", "old");
  box.script("ed", 'echo "editing with $1"; read -r line; echo "$line" >"$2"');
  const pane = new Pane(box, [], { env: { EDITOR: "ed --wait" } });
  await pane.shows("› job");
  pane.press("o");
  await pane.shows("editing with --wait");
  pane.type("new words\n");
  await pane.shows("› job");
  expect(box.read("my $(prompt).md")).toBe("new words\n");
  pane.press("?");
  await pane.shows("This help");
});

onTerminal("wide characters, long names and escape sequences leave the layout whole at any size", async (box) => {
  const long = "very-long-name-".repeat(13);
  const attack = String.raw`\033[2J\033[H\033]0;owned\007\033[31m\033[?1049l\r\b`;
  box.script("noisy", `printf '${attack}結果は\\t良好 🎉 ${"漢".repeat(70)}\\n${"x".repeat(300)}\\nthe end\\n'`);
  const keys = { command: ["noisy"], prompt: `日本語の${"長い".repeat(40)}\u001b[2J`, schedule: "@yearly" };
  box.config(harnesses({ 夜間レポート: { ...keys, description: "\u001b[5mblink" }, [long]: keys, plain: keys }));
  await box.run(["run", "夜間レポート"]);
  const pane = new Pane(box, [], { env: { NO_COLOR: "1" } });

  for (const [columns, rows] of [
    [80, 24],
    [160, 48],
    [50, 30],
  ]) {
    pane.resize(columns, rows);
    const isRedrawn = (lines) =>
      lines.length === rows &&
      lines.at(-1).endsWith("? help") &&
      Bun.stringWidth(lines.find((line) => line.startsWith("─ Harnesses"))) === columns;
    const lines = await until(
      () => `it is drawn at ${columns}x${rows}:\n${pane.screen()}`,
      () => [pane.screen().trimEnd().split("\n")].find(isRedrawn),
    );
    const stateColumns = lines
      .filter((line) => line.includes("scheduled"))
      .map((line) => Bun.stringWidth(line.split("scheduled")[0]));
    expect(stateColumns).toEqual(Array(3).fill(stateColumns[0]));
    expect(lines.join()).toMatch(/結果は +良好 🎉/);
    expect(lines[0]).toBe(" Harness");
  }
  pane.resize(8, 3);
  pane.press("Enter");
  pane.resize(80, 24);
  await pane.shows(/run 1 ─+\n 結果は[\s\S]*the end/);
  expect(pane.tmux("capture-pane", "-p", "-e")).not.toContain("\x1b");
  expect(pane.tmux("display-message", "-p", "#{alternate_on} #{pane_title}")).toMatch(/^1 (?!owned)/);
});

onTerminal("a resident is started, watched, attached to and stopped from the list", async (box) => {
  box.config(harnesses({ shell: { harness: "generic", args: ["-i"] } }));
  await box.serve();
  const pane = new Pane(box, []);
  await pane.shows(/› shell +stopped/);
  pane.press("r");
  await pane.shows(/› shell +running .* up \d/);

  pane.press("Enter");
  await pane.shows(/detach/i);
  pane.type("echo sum $((6 * 7))\n");
  await pane.shows("sum 42");
  pane.press("C-]");
  await pane.shows(/› shell +running[\s\S]*sum 42/);

  pane.press("s", "y");
  await pane.shows(/› shell +stopped/);
  pane.press("l");
  await pane.shows(/shell · log[\s\S]*sum 42/);
});

onTerminal("a serve that is suspended, resumed and killed shows as each", async (box) => {
  box.config(job({ command: ["true"] }));
  const serve = await box.serve();
  const pane = new Pane(box, []);
  await pane.shows("serving");
  pane.press("r");
  await pane.shows("job: started run 1");
  serve.kill("SIGSTOP");
  expect(await pane.shows("serve is not answering")).not.toContain("serving");
  serve.kill("SIGCONT");
  await pane.shows("serving");
  serve.kill("SIGKILL");
  await pane.shows("serve is not running");
});

onTerminal("the pane hides a resident's secrets, even one that wraps or is coloured", async (box) => {
  const args = ["-c", String.raw`printf '%70s\033[1m%s\033[0m end\nplain\n' key= "$KEY"; sleep 600`];
  box.config(job({ harness: "generic", args, enabled: true, env: { KEY: "hunter2-hunter2-hunter2" } }));
  await box.serve();
  const screen = await new Pane(box, []).shows(/^ plain$/m);
  expect(screen).toContain("key=***");
  expect(screen).not.toMatch(/hunter|ter2/);
});

onTerminal(
  "at 80 columns a schedule is whole, a workdir shows and filters, and a failure has the empty rows",
  async (box) => {
    const complaint = `${"word ".repeat(55)}last-word`;
    const result = { type: "result", subtype: "error_during_execution", is_error: true, result: complaint };
    box.script("claude", `echo '${JSON.stringify(result)}'; exit 1`);
    for (const folder of ["shop", "blog"]) box.write(`src/${folder}/x`, "");
    const prompt = "Bump every dependency that can be bumped without a change to the code";
    box.config(
      harnesses({
        one: { harness: "claude-code", prompt, workdir: "~/src/shop", schedule: "30 9,17 * * 1-5" },
        two: { harness: "claude-code", prompt, workdir: "~/src/blog", schedule: "TZ=Europe/Berlin 0 3 * * *" },
      }),
    );
    await box.run(["run", "one"]);
    const pane = new Pane(box, []);
    const screen = await pane.shows(/✗ failed[\s\S]*last-word[\s\S]*run 1/);
    expect(screen).toMatch(/› one .*shop .* Mon-Fri 09:30,17:30 .*\n +two .*blog .* daily 03:00 Berlin /);
    pane.type("/src/blog");
    expect(await pane.shows("› two")).toContain(" 1/1 ");
  },
);

onTerminal("a filter that matches nothing says so, and leaves both panes their frame", async (box) => {
  box.config(job({ command: ["true"] }));
  const pane = new Pane(box, [], { columns: 160, rows: 48 });
  await pane.shows("› job");
  pane.type("/zz");
  expect(await pane.shows("Nothing matches")).toMatch(/┬─+$/m);
});
