/** What serve does for a night's work beside running it: the digest, the quota, and keeping the machine awake. */
import { expect } from "bun:test";
import { DAY, SECOND } from "../../src/text/duration.ts";
import { add, backlog } from "../support/backlog.ts";
import { alerts, notify, prints, result } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

scenario(
  "slots of the digest that passed while serve was away make one, with the quota that spend and tasks show",
  async (box) => {
    const seven_day = { utilization: 0.85, resetsAt: Math.round((Date.now() + 6 * DAY) / SECOND) };
    box.stub(
      "claude",
      prints({ type: "rate_limit_event", rate_limit_info: { unifiedWindows: { seven_day } } }, result("All tidy.")),
    );
    // Twelve hours from now, so that no slot comes by itself.
    const digest = `digest = "0 ${(new Date().getUTCHours() + 12) % 24} * * *"\nevents = ["failed"]\n`;
    box.config(notify() + digest + job({ prompt: "go", check: "test ! -e ~/red" }));
    const killed = async (serve) => {
      serve.kill("SIGKILL");
      await serve.done;
    };
    await killed(await box.serve());
    await box.run(["run", "job"]);
    passTime(box, "3d");

    const serve = await box.serve();
    await until("the digest is sent", () => alerts(box).length > 0);
    await box.run(["daemon", "stop"]);
    await serve.done;

    const [{ event, summary, text }] = alerts(box);
    expect({ event, summary }).toEqual({ event: "digest", summary: expect.stringMatching(/^Since .*: 1 succeeded$/) });
    expect(text).toContain("\nNothing needs attention.\n\nAnswers\n");
    expect(text).toContain("\n    “All tidy.”\n");
    const quota = /\nQuota used\n {2}claude: 85% of the week, until \w{3} \d\d:\d\d · read 3d ago/;
    expect(text).toMatch(quota);
    for (const verb of ["spend", "tasks"]) expect((await box.run([verb])).stdout).toMatch(quota);

    await box.serve();
    box.stub("claude", prints(result("First:\r\n\r\n- one\nNext: rm -rf ~")));
    box.write("red", "");
    await box.run(["trigger", "job"]);
    await until("the failure is sent", () => alerts(box).length > 1);
    expect(alerts(box).map((alert) => alert.event)).toEqual(["digest", "failed"]);
    expect(alerts(box)[1].text).toContain("\nLast words: First:\n  - one\n  Next: rm -rf ~\nNext: harness logs");
  },
);

for (const [inhibitor, flags] of [
  ["caffeinate", "-i"],
  ["systemd-inhibit", "--what=idle --who=harness --why=Tasks are running or due"],
])
  scenario(`${inhibitor} lasts while a run does, and no longer than serve`, async (box) => {
    box.script(inhibitor, 'echo "$*" >~/args; echo $$ >~/pid-$(cat ~/turn); for last; do :; done; exec "$last"');
    box.config(job({ command: ["sleep", "600"] }));
    const serve = await box.serve();
    const awakeFor = async (turn) => {
      box.write("turn", turn);
      await box.run(["trigger", "job"]);
      return box.untilPid(`pid-${turn}`);
    };

    const first = await awakeFor("1");
    expect(box.read("args")).toBe(`${flags} cat\n`);
    expect(isAlive(first)).toBe(true);
    await box.run(["stop", "job"]);
    await until("it ends with the run", () => !isAlive(first));

    const second = await awakeFor("2");
    serve.kill("SIGKILL");
    await until("it ends with serve", () => !isAlive(second));
  });

scenario("an inhibitor that is refused is asked once, and nothing is said", async (box) => {
  box.script("systemd-inhibit", "echo asked >>~/asked; echo 'Access denied' >&2; exit 1");
  box.config(job({ command: ["sleep", "600"], enabled: true }));
  const serve = await box.serve();
  await until("it is asked", () => box.has("asked"));
  await box.run(["reload"]);
  await box.run(["daemon", "stop"]);

  const { code, stdout, stderr } = await serve.done;
  expect({ code, asked: box.read("asked") }).toEqual({ code: 0, asked: "asked\n" });
  expect(stdout + stderr).not.toMatch(/denied|inhibit/);
});

scenario(
  "an added task leaves a fifth of the week, and the machine stays awake only for one that can start soon",
  async (box) => {
    const seven_day = { utilization: 0.85, resetsAt: Math.round((Date.now() + 2 * DAY) / SECOND) };
    backlog(box, { work: prints({ type: "rate_limit_event", rate_limit_info: { unifiedWindows: { seven_day } } }) });
    box.script("caffeinate", "echo $$ >~/pid; echo >>~/asked; exec cat");
    await add(box, "First", "--now");
    expect((await add(box, "By hand", "--now")).code).toBe(0);
    await add(box, "Next");
    await box.serve();
    const tick = () => box.run(["reload"]);

    await tick();
    expect((await box.json(["tasks"])).at(-1)).toMatchObject({
      title: "Next",
      why: expect.stringMatching(/^claude's week is 85% used, until /),
    });
    expect(box.has("pid")).toBe(false);

    passTime(box, "40h");
    await tick();
    const beforeReset = await box.untilPid("pid");
    await box.run(["pause", "repo/tasks"]);
    await tick();
    await until("it ends at a pause", () => !isAlive(beforeReset));

    await box.run(["reject", "3"]);
    await box.run(["resume", "repo/tasks"]);
    await add(box, "Later", "--at", "in 13h");
    await tick();
    expect(box.read("asked")).toBe("\n");
    passTime(box, "2h");
    await tick();
    await until("it is asked for the task that is set for later", () => box.read("asked") === "\n\n");
  },
);
