import { expect } from "bun:test";
import { HARNESS } from "../support/programs.ts";
import { api, resident, untilScreen, untilView } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const inTmux = (name, body) => scenario(name, body, { skip: !TMUX });

const SHELL =
  '[harness.shell]\nharness = "generic"\nexecutable = "bash"\nargs = ["--norc"]\nenabled = true\nrestart = "no"\nenv = { PS1 = "> " }\n';

async function serveShell(box) {
  box.config(SHELL);
  const serve = await box.serve();
  await untilScreen(box, "shell", />/);
  return serve;
}

/** Attaches from a script that then tells how that ended, and whether the terminal's settings are as before. */
function attach(box, args, options) {
  const script = `before=$(stty -g); echo underneath; sh -c 'echo $$ >~/viewer.pid; exec "$@"' sh "$@"; code=$?
test "$(stty -g)" = "$before" && echo "restored, exit $code"; sleep 600`;
  return new Pane(box, ["attach", ...args], { program: ["sh", "-c", script, "sh", ...HARNESS], ...options });
}

const enter = (pane, line) => pane.type(`${line}\r`);
const flags = (pane) =>
  pane.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}#{mouse_any_flag}#{keypad_cursor_flag}").trim();
const AT_REST = "01100";

inTmux("one can attach to a shell, type, resize, detach, and attach again to the same screen", async (box) => {
  await serveShell(box);
  const pane = attach(box, ["shell"]);
  await pane.shows(/^>/);
  enter(pane, "echo $((6 * 7)) héllo");
  await pane.shows(/^42 héllo$/m);
  pane.resize(100, 30);
  await until("it is resized", async () => (await api(box, "GET", "harnesses/shell/screen")).body.rows === 30);
  enter(pane, "echo blocked$? | cat - /dev/tty");
  await pane.shows(/^blocked0$/m);
  // Once, and nothing more until the prompt is back: bash drops a key that comes on the heels of a Ctrl-C.
  pane.press("C-c");
  await pane.shows(/^\^C\n>/m);
  enter(pane, "stty size");
  const withoutHint = (screen) => screen.replace("Ctrl-] detaches", "").trimEnd();
  const before = withoutHint(await pane.shows(/^30 100\n>/m));

  pane.press("C-]");
  expect(await pane.shows("restored, exit 0")).toStartWith("underneath\nDetached; shell goes on running.");
  expect(flags(pane)).toBe(AT_REST);
  const again = attach(box, ["shell"], { columns: 100, rows: 30 });
  expect(withoutHint(await again.shows(/^30 100\n>/m))).toBe(before);

  // An interactive shell ignores SIGTERM, and must not have to be killed for that.
  enter(again, "trap 'echo >~/hung-up' EXIT; echo armed$?");
  await again.shows("armed0");
  await api(box, "POST", "harnesses/shell/stop");
  expect(await again.shows("restored, exit 0")).toContain("shell has stopped");
  expect(box.has("hung-up")).toBe(process.platform === "linux");
});

inTmux("a read-only viewer sees all and changes nothing, and a stuck one holds nobody up", async (box) => {
  await serveShell(box);
  const watcher = attach(box, ["shell", "--ro"], { columns: 60, rows: 10 });
  await watcher.shows("read-only");
  const stuck = Number(box.read("viewer.pid"));
  const writer = attach(box, ["shell"]);
  await writer.shows(/^>/);
  enter(watcher, "touch intruded");
  enter(writer, "stty size");
  await watcher.shows(/^24 80$/m);

  process.kill(stuck, "SIGSTOP");
  try {
    enter(writer, "seq 50000");
    await writer.shows(/^50000$/m);
  } finally {
    process.kill(stuck, "SIGCONT");
  }
  await watcher.shows(/^50000$/m);
  expect(box.has("intruded")).toBe(false);

  writer.press("PageUp");
  expect(await writer.shows("23 lines back")).toStartWith("49955\n");
  enter(writer, "echo again$?");
  await writer.shows(/^again0$/m);
});

const FULL_SCREEN = String.raw`draw() {
  set -- $(stty size)
  printf '\033[2J\033[1;1H\033[44m top \033[0m\033[%s;%sHcorner\033[3;5H日本語🎉|\033[4;13H|' "$1" $(($2 - 5))
}
stty raw -echo; printf '\033[?1049h\033[?25l\033[?1h\033[?1000h\033[?1006h'
trap draw WINCH; draw; cat </dev/tty >keys & while :; do wait; done`;

inTmux(
  "a full-screen program draws properly and gets its keys, and a signal leaves the terminal as it was",
  async (box) => {
    box.config(resident("full", FULL_SCREEN));
    await box.serve();
    await untilScreen(box, "full", /corner/);
    const pane = attach(box, ["full"], { columns: 60, rows: 8 });
    const drawn = ` top\n\n    日本語🎉|\n            |\n\n\n\n${" ".repeat(54)}corner\n`;
    await pane.shows(drawn);
    expect(pane.tmux("capture-pane", "-pe")).toStartWith("\x1b[44m top");
    expect(flags(pane)).toBe("10011");
    pane.press("Up", "PageUp", "C-z");
    await until(
      () => `the keys arrive: ${JSON.stringify(box.read("keys"))}`,
      () => box.read("keys") === "\x1bOA\x1b[5~\x1a",
    );

    process.kill(Number(box.read("viewer.pid")), "SIGTERM");
    await pane.shows("restored, exit 130");
    expect(flags(pane)).toBe(AT_REST);
  },
);

inTmux("a viewer stays through a restart, and gets its terminal back when serve is killed", async (box) => {
  const serve = await serveShell(box);
  const pane = attach(box, ["shell"]);
  await pane.shows(/^>/);
  const { body } = await api(box, "POST", "harnesses/shell/restart");
  await pane.shows(/^>\s+^>/m);
  enter(pane, "echo pid $$");
  await pane.shows(`pid ${body.pid}`);

  serve.kill("SIGKILL");
  expect(await pane.shows("restored, exit 1")).toContain("serve has stopped");
  expect(flags(pane)).toBe(AT_REST);
});

scenario("attach follows a one-shot's run, and says what to do when there is nothing to attach to", async (box) => {
  box.script("job", "echo working; until test -e go; do sleep 0.1; done; echo finished");
  box.config(`${SHELL}${resident("off", "sleep 600", "")}[harness.job]\ncommand = ["job"]\n`);
  await box.serve();
  await untilView(box, "shell", { state: "running" });
  const [job, off, shell] = await Promise.all(["job", "off", "shell"].map((name) => box.run(["attach", name])));
  expect(job).toMatchObject({ code: 1, stderr: expect.stringContaining("`harness logs job`") });
  expect(off).toMatchObject({ code: 1, stderr: expect.stringContaining("`harness start off`") });
  expect(shell).toMatchObject({ code: 2, stderr: expect.stringContaining("needs a terminal") });

  await api(box, "POST", "harnesses/job/start");
  const following = box.start(["attach", "job"]);
  await until("it shows the run", () => following.stdout.includes("working"));
  box.write("go", "");
  expect((await following.done).stdout).toMatch(/working\nfinished\n✓ success/);
});
