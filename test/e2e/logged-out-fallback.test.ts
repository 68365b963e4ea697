/** A usage limit holds the first agent, and its fallback is logged out. */

import { expect } from "bun:test";
import { atGate, claude, end, GATE, history, notify, prints, result, shell, untilAlert } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const IN_A_WEEK = Math.round(Date.now() / 1000) + 7 * 86400;
const LIMITED = `${prints(
  { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: IN_A_WEEK } },
  result("You've hit your limit", { is_error: true }),
)}; exit 1`;
const LIMITED_UNTIL_MENDED = `[ -e ~/mended ] && exec cat '${streamFixture("claude-success")}'\n${LIMITED}`;
const CODEX = 'fallback = { harness = "codex" }';
const WORKS = `exec cat '${streamFixture("codex-success")}'`;
const LOGGED_OUT = `cat '${streamFixture("codex-401")}'; exit 1`;

scenario("an event that only a logged-out fallback could take waits for the limit to lift", async (box) => {
  box.stub("claude", LIMITED_UNTIL_MENDED);
  box.replay("codex", "codex-401", 1);
  box.config(notify() + shell("first", "echo news") + claude("job", CODEX, 'after = "first"'));
  const serve = await box.serve();

  await box.run(["trigger", "first", "--wait"]);
  await box.run(["trigger", "first", "--wait"]);
  await box.untilRun("job", (run) => run.trigger === "release");
  expect(await untilAlert(box, "failed", "needs_login")).toMatchObject({
    next: expect.stringContaining("codex login"),
  });
  expect((await box.run(["digest"])).stdout).toContain("→ codex login");
  expect(box.calls("codex")).toHaveLength(1);

  await end(serve);
  box.write("mended", "");
  passTime(box, "8d");
  await box.serve();

  const outcomes = async () => (await history(box, "job")).map((run) => run.outcome).sort();
  await until("both events have been worked on", async () => `${await outcomes()}` === "failed,success,success");
});

for (const verb of ["resume", "run"]) {
  scenario(`after a login, \`${verb}\` lets the waiting event go on`, async (box) => {
    box.stub("claude", LIMITED);
    box.stub("codex", `[ -e ~/logged-in ] && ${WORKS}\n${LOGGED_OUT}`);
    box.config(shell("first", "echo news") + claude("job", CODEX, 'after = "first"'));
    await box.serve();
    await box.run(["trigger", "first", "--wait"]);
    const release = await box.untilRun("job", (run) => run.trigger === "release");
    expect(release.message).toStartWith("waiting: one agent is logged out, and a usage limit holds another until");

    box.write("logged-in", "");
    expect(await box.run([verb, "job"])).toMatchObject({ code: 0 });

    const ended = await box.untilRun("job", (run) => run.id === release.id && run.ended_at);
    expect(ended).toMatchObject({ outcome: "success", agent: "codex" });
  });
}

scenario("a fallback that loses a race for its login still gets its retry", async (box) => {
  box.stub("claude", LIMITED);
  box.stub(
    "codex",
    `if [ $HARNESS_NAME = beside ]; then ${GATE}; ${WORKS}; fi\n[ -e lost ] && ${WORKS}\ntouch lost; ${LOGGED_OUT}`,
  );
  box.config(
    `${claude("job", CODEX, "retries = 1", "retry_delay = 0")}[harness.beside]\nharness = "codex"\nprompt = "go"`,
  );
  const beside = box.start(["run", "beside"]);
  await atGate(box);

  expect(await box.json(["run", "job"])).toMatchObject({ trigger: "retry", outcome: "success" });

  box.write("go", "");
  await beside.done;
});

scenario("a logged-out verifier is a plain failure, whatever holds the implementer", async (box) => {
  new Repository(box);
  box.stub("claude", LIMITED);
  box.stub("work", "echo more >>src/app.txt; echo edited");
  box.stub("codex", LOGGED_OUT);
  const keys = ['fallback = { command = ["work"] }', 'loop.verify = { harness = "codex" }'];
  box.config(claude("job", 'workdir = "~/repo"', "auto_accept = true", ...keys));

  await box.run(["run", "job"]);

  expect(await history(box, "job")).toMatchObject([{ reason: "needs_login" }]);
  expect(await box.json(["describe", "job"])).toMatchObject({ consecutive_failures: 1 });
});

scenario("the branch that was cut short does not keep its release back", async (box) => {
  new Repository(box);
  box.stub("claude", `touch file\n${LIMITED_UNTIL_MENDED}`);
  box.stub("codex", LOGGED_OUT);
  box.config(claude("job", CODEX, 'workdir = "~/repo"', "worktree = true", "max_unreviewed = 1"));
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "needs_login", review: "waiting" });

  box.write("mended", "");
  passTime(box, "8d");
  await box.serve();

  expect(await box.untilRun("job", (run) => run.id === 2 && run.ended_at)).toMatchObject({ outcome: "success" });
});

scenario("when the fallback then meets a limit too, there is still one release", async (box) => {
  const limited = prints({ type: "turn.failed", error: { message: "You've hit your usage limit. Try again later." } });
  box.stub("claude", LIMITED_UNTIL_MENDED);
  box.stub("codex", `[ -e ~/logged-in ] || { ${LOGGED_OUT}; }\n${limited}; exit 1`);
  box.config(claude("job", CODEX));
  await box.run(["run", "job"]);
  box.write("logged-in", "");
  await box.run(["run", "job"]);

  box.write("mended", "");
  passTime(box, "8d");
  await box.serve();
  await box.untilRun("job", (run) => run.outcome === "success");

  expect((await history(box, "job")).map((run) => run.reason)).toEqual([
    "needs_login",
    "replaced",
    "usage_limit",
    null,
  ]);
});

scenario("`resume` frees the release although a new env_file has changed the account", async (box) => {
  box.stub("claude", LIMITED);
  box.stub("codex", `[ -n "$CODEX_KEY" ] && ${WORKS}\n${LOGGED_OUT}`);
  box.config(claude("job", CODEX));
  await box.run(["run", "job"]);

  box.write("keys.env", "CODEX_KEY=dummy\n", 0o600);
  box.config(claude("job", CODEX, 'env_file = "~/keys.env"'));
  await box.run(["resume", "job"]);
  await box.serve();

  expect(await box.untilRun("job", (run) => run.id === 2 && run.ended_at)).toMatchObject({ outcome: "success" });
});
