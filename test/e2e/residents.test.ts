import { expect } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import {
  api,
  pidsIn,
  resident,
  states,
  staying,
  stopServe,
  untilGone,
  untilScreen,
  untilStarts,
  untilView,
} from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { isAlive, until } from "../support/wait.ts";

scenario("a resident runs in a terminal of its own, with its folder, arguments and environment", async (box) => {
  box.write("work $&/.keep", "");
  box.script(
    "claude",
    'test -t 0 && echo "$1|$2|$PWD|$TERM|$HARNESS_NAME|$GIVEN|$TMUX|$(stty size </dev/tty)" >~/seen; exec sleep 600',
  );
  box.config(`[harness.pal]
harness = "claude-code"
args = ["--dir={workdir}", "a b; $(c)"]
workdir = "~/work $&"
env = { GIVEN = "yes" }
enabled = true
${resident("idle", staying("idle"), "")}`);
  await box.serve([], { env: { TMUX: "outer", TERM: "tmux-256color" } });

  const work = box.path("work $&");
  expect(await until("it has run", () => box.read("seen"))).toBe(
    `--dir=${work}|a b; $(c)|${work}|xterm-256color|pal|yes||24 80\n`,
  );
  const [pal, idle] = await box.json(["list"]);
  expect(pal).toMatchObject({ mode: "resident", state: "running", needs_restart: false });
  expect(isAlive(pal.pid)).toBe(true);
  expect(idle).toMatchObject({ state: "stopped", pid: null });
});

scenario("every resident that was running comes back when serve does, and a stop by hand holds", async (box) => {
  const config =
    resident("auto", staying("auto")) +
    resident("manual", staying("manual"), "enabled = false") +
    resident("halted", staying("halted"));
  box.config(config);
  const first = await box.serve();
  expect((await box.run(["start", "manual"])).stdout).toMatch(/^manual: running \(pid \d+\)/);
  await Promise.all(["auto", "manual", "halted"].map((name) => untilStarts(box, name)));
  expect(await box.json(["stop", "halted"])).toMatchObject([{ name: "halted", state: "stopped" }]);

  expect(await stopServe(first)).toBe(0);
  expect(["auto", "manual", "halted"].flatMap((name) => pidsIn(box, name)).filter(isAlive)).toEqual([]);
  await box.serve();
  await Promise.all(["auto", "manual"].map((name) => untilStarts(box, name, 2)));
  expect(await states(box)).toEqual({ auto: "running", manual: "running", halted: "stopped" });
  expect(box.read(box.configPath)).toBe(config);
});

const STUBBORN = "trap '' HUP; setsid sleep 600 & echo $! >>~/child.pids; echo $$ >>~/stubborn.pids; wait";

scenario(
  "a killed serve leaves nothing behind, not even what ignores a hang-up or has left the session",
  async (box) => {
    box.config(resident("stubborn", STUBBORN));
    const serve = await box.serve();
    const [leader] = await untilStarts(box, "stubborn");
    await untilView(box, "stubborn", { state: "running" });

    serve.kill("SIGKILL");
    await untilGone(leader, ...pidsIn(box, "child"));
    expect(await box.json(["describe", "stubborn"])).toMatchObject({ state: "stopped", pid: null });
  },
);

scenario("after a crash, a resident is not started again while its last process lives", async (box) => {
  // It takes its time to die: until the test lets it.
  const slow = `test -e ~/held && echo overlap >>~/overlaps; touch ~/held
trap '' HUP; trap 'trap "" TERM; until test -e ~/go; do sleep 0.1; done; rm -f ~/held; exit' TERM
echo $$ >>~/slow.pids; while :; do sleep 600 & wait; done`;
  box.config(resident("slow", slow) + resident("other", staying("other")));
  const first = await box.serve();
  const [old] = await untilStarts(box, "slow");
  await untilStarts(box, "other");
  await untilView(box, "slow", { state: "running" });
  first.kill("SIGKILL");
  await first.done;

  const second = await box.serve();
  await untilStarts(box, "other", 2);
  box.write("go", "");
  await untilStarts(box, "slow", 2);
  expect([isAlive(old), box.has("overlaps")]).toEqual([false, false]);
  await stopServe(second);
});

scenario(
  "each restart policy decides what follows an exit, and a failure that is final raises an alert",
  async (box) => {
    const exits = (name, status, restart) =>
      resident(name, `echo $$ >>~/${name}.pids; ${status}`, `enabled = true\nrestart = "${restart}"`);
    box.script("tell", "cat >>~/alerts");
    box.config(`[notify]\ncommand = ["tell"]
${exits("always", "exit 0", "always")}${exits("done", "exit 0", "on-failure")}
${exits("crashes", "kill -9 $$", "on-failure")}${exits("once", "exit 3", "no")}`);
    await box.serve();

    await Promise.all([untilStarts(box, "always", 2), untilStarts(box, "crashes", 2)]);
    await untilView(box, "done", { state: "stopped", consecutive_failures: 0 });
    expect((await untilView(box, "once", { state: "failed" })).last_exit).toStartWith("exited with status 3 after");
    expect((await untilView(box, "crashes", { state: "restarting" })).last_exit).toContain("SIGKILL");
    const alert = await until("an alert is sent", () => JSON.parse(box.read("alerts")));
    expect(alert).toMatchObject({ event: "failed", harness: "once", next: "harness logs once" });

    await api(box, "POST", "reload");
    await api(box, "POST", "harnesses/always/restart");
    expect([pidsIn(box, "done").length, pidsIn(box, "once").length]).toEqual([1, 1]);
  },
);

scenario("a resident that cannot start says why, and starts once the config is mended", async (box) => {
  const config = (executable) =>
    `[harness.pal]\nharness = "generic"\nexecutable = "${executable}"\nargs = ["600"]\nrestart = "no"\nenabled = true\n`;
  box.config(config("absent"));
  await box.serve();
  const { code, stdout } = await box.run(["start", "pal"]);
  expect(code).toBe(1);
  expect(stdout).toContain('pal: failed: could not start: "absent" was not found on PATH');

  box.config(config("sleep"));
  await untilView(box, "pal", { state: "running" });
});

scenario(
  "a reload marks a changed resident and leaves it running, stops a removed one, and obeys enabled",
  async (box) => {
    const config = ({ word, note, enabled }) =>
      resident("changed", `${staying("changed")} # ${word}`) +
      resident("described", staying("described"), `enabled = true\ndescription = "${note}"`) +
      resident("toggled", staying("toggled"), `enabled = ${enabled}`);
    box.config(config({ word: "a", note: "a", enabled: false }) + resident("removed", staying("removed")));
    await box.serve();
    const [[changed], [described], [removed]] = await Promise.all(
      ["changed", "described", "removed"].map((name) => untilStarts(box, name)),
    );

    box.config(config({ word: "b", note: "b", enabled: true }));
    await untilView(box, "changed", { needs_restart: true, pid: changed });
    await untilView(box, "described", { needs_restart: false, pid: described, description: "b" });
    await untilStarts(box, "toggled");
    await untilGone(removed);

    const [restarted] = await box.json(["restart", "changed"]);
    expect(restarted).toMatchObject({ state: "running", needs_restart: false });
    expect(isAlive(changed)).toBe(false);

    // An edit of enabled is a later word than a stop by hand.
    await api(box, "POST", "harnesses/toggled/stop");
    for (const enabled of [false, true]) {
      box.config(config({ word: "b", note: "b", enabled }));
      await api(box, "POST", "reload");
    }
    await untilView(box, "toggled", { state: "running" });
    box.config(config({ word: "b", note: "b", enabled: false }));
    await untilView(box, "toggled", { state: "stopped" });
  },
);

scenario(
  "--all is every resident; start triggers a one-shot only by name, and racing starts make one process",
  async (box) => {
    box.config(
      `${resident("a", staying("a"), "")}${resident("b", staying("b"), "")}[harness.job]\ncommand = ["sleep", "600"]\n`,
    );
    expect(await box.run(["start", "a"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("serve is not running"),
    });
    await box.serve();
    const racing = await Promise.all([1, 2, 3].map(() => api(box, "POST", "harnesses/a/start")));
    expect(new Set(racing.map(({ body }) => body.pid)).size).toBe(1);

    expect((await box.json(["restart", "--all"])).map((view) => view.name)).toEqual(["a"]);
    await box.run(["start", "--all"]);
    expect(await states(box)).toEqual({ a: "running", b: "running", job: "idle" });
    const [{ active_run: first }] = await box.json(["start", "job"]);
    const { body: again } = await api(box, "POST", "harnesses/job/restart");
    expect(again.last_run).toMatchObject({ id: first.id, outcome: "cancelled" });
    expect(again.state).toBe("running");

    await box.run(["stop", "--all"]);
    expect(await states(box)).toEqual({ a: "stopped", b: "stopped", job: "idle" });
  },
);

scenario("a stop while serve is down keeps the next serve from starting it", async (box) => {
  box.config(resident("a", staying("a")) + resident("b", staying("b")));
  expect((await box.run(["stop", "a"])).stdout).toBe("a: stopped\n");
  await box.serve();
  await untilStarts(box, "b");
  expect(await states(box)).toEqual({ a: "stopped", b: "running" });
});

scenario("logs are readable and masked, and they and stop work while the config is broken", async (box) => {
  const script = String.raw`printf '\033[31mred\033[0m\n10%%\r100%%\nkey %s' "$HALF"; read -r _; echo "-secret-value"; read -r word; echo "got $word"; sleep 600`;
  box.config(
    resident("pal", `stty -echo; ${script}`, 'enabled = true\nenv = { KEY = "very-secret-value", HALF = "very" }'),
  );
  await box.serve();
  await untilScreen(box, "pal", /key very/);
  await api(box, "POST", "harnesses/pal/input", { text: "\r" });
  box.config("[harness.pal");

  const follow = box.start(["logs", "pal", "--follow"]);
  await until(
    () => `the log shows: ${follow.stdout}${follow.stderr}`,
    () => follow.stdout.includes("key "),
  );
  await api(box, "POST", "harnesses/pal/input", { text: "more\r" });
  await until("it is followed", () => follow.stdout.includes("got more"));
  expect(follow.stdout).toMatch(/^── .* started, pid \d+\nred\n100%\nkey \*\*\*\ngot more\n$/);
  expect(await box.json(["logs", "pal", "-n", "1"])).toEqual({ type: "output", text: "got more" });
  expect((await box.run(["logs", "pal", "--raw"])).stdout).toStartWith("\x1b[31mred\x1b[0m\r\n");
  expect((await box.run(["stop", "pal"])).stdout).toBe("pal: stopped\n");
});

scenario("a flood of output is rotated within max_log_mb, and its end is kept", async (box) => {
  const line = "x".repeat(70);
  box.config(`[daemon]\nmax_log_mb = 1\n${resident("loud", `yes ${line} | head -n 30000; echo the end; sleep 600`)}`);
  await box.serve();
  await untilScreen(box, "loud", /the end/);

  const [folder] = readdirSync(`${box.state}/residents`).map((name) => `${box.state}/residents/${name}`);
  const files = readdirSync(folder).map((name) => statSync(`${folder}/${name}`));
  expect(files.map((file) => file.mode & 0o777)).toEqual([0o600, 0o600, 0o600, 0o600]);
  expect(files.reduce((sum, file) => sum + file.size, 0)).toBeLessThanOrEqual(1024 * 1024);
  expect((await box.run(["logs", "loud", "-n", "2"])).stdout).toBe(`${line}\nthe end\n`);
});

scenario("the screen has colours and no other escapes, and the program's queries are answered", async (box) => {
  const script = String.raw`stty raw -echo; printf '\033]52;c;aGk=\007\033]0;title\007\033[2;3H\033[1;31mhi\033[0m 日本🎉\033[6n'; dd bs=1 count=7 of=reply 2>/dev/null; sleep 600`;
  box.config(resident("pal", script));
  await box.serve();
  await until("the query is answered", () => box.read("reply").endsWith("R"));
  expect(box.read("reply")).toBe("\x1b[2;12R");

  const { body } = await api(box, "GET", "harnesses/pal/screen");
  expect(body).toMatchObject({ columns: 80, rows: 24, cursor: { column: 11, row: 1 }, state: "running" });
  expect(body.lines).toEqual(["", "  \x1b[0;1;31mhi\x1b[0m 日本🎉", ...Array(22).fill("")]);
  expect((await api(box, "GET", "harnesses/pal/screen?columns=8&rows=2")).body.lines[1]).toEndWith(" 日");
  expect(await api(box, "POST", "harnesses/pal/input", { columns: 0, rows: 5 })).toEqual({
    status: 400,
    body: { error: "columns must be a whole number, from 2 to 1000" },
  });
});

scenario("a large paste arrives whole, and does not hold serve up while the program is not reading", async (box) => {
  box.config(
    resident(
      "pal",
      "stty raw -echo; echo ready; until test -e go; do sleep 0.1; done; head -c 200000 >got; echo full; sleep 600",
    ),
  );
  await box.serve();
  await untilScreen(box, "pal", /ready/);
  const text = "0123456789".repeat(20_000);
  await api(box, "POST", "harnesses/pal/input", { text });
  expect(await states(box)).toEqual({ pal: "running" });
  box.write("go", "");
  await untilScreen(box, "pal", /full/);
  expect(box.read("got")).toBe(text);
});

scenario("answers do not pile up for a program that asks without reading, and resume once it reads", async (box) => {
  const script = String.raw`stty raw -echo; yes "$(printf '\033[6n')" | head -n 400000; echo asked
until test -e go; do sleep 0.1; done; stty min 0 time 10; cat >unread
stty min 1; printf '\033[2;3H\033[6n'; head -c 6 >reply; sleep 600`;
  box.config(resident("deaf", script));
  await box.serve();
  await untilScreen(box, "deaf", /asked/);
  box.write("go", "");
  await until("a later query is answered", () => box.read("reply") === "\x1b[2;3R");
  // What the kernel holds, and a little more.
  expect(box.read("unread").length).toBeLessThan(80_000);
});

scenario("sequences with a count of billions do not hold serve up, and a hyperlink is only its text", async (box) => {
  const counted = [..."bLMSTIZ"].map((final) => `a\\033[2147483647${final}`).join("");
  const link = String.raw`\033]8;;file:///tmp\007link\033]8;;\007`;
  box.config(resident("wild", `printf '${counted}\\033[2J\\033[H${link} -\\033[3b'; sleep 600`));
  await box.serve();
  expect((await untilScreen(box, "wild", /----/)).lines[0]).toBe("link ----");
});

scenario("serve's opening table shows a resident as it is once started, above the events", async (box) => {
  box.config(resident("on", "sleep 600") + resident("off", "sleep 600", "enabled = false"));
  const serve = await box.serve();
  await until("the start is told", () => serve.stdout.includes("started"));
  expect(serve.stdout).toMatch(/^on +running.*\noff +stopped[\s\S]*on ▸ started/m);
});
