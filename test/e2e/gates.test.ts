import { expect } from "bun:test";
import { atGate, claude, history, prints, result, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";

scenario("a precondition's 0 goes on, its 1 skips at no cost, and anything else fails", async (box) => {
  box.replay("claude", "claude-success");
  box.config(claude("job", 'precondition = ["sh", "-c", "echo no news; exit $WANTED"]'));
  const codes = [];

  for (const WANTED of ["1", "1", "2", "0"]) codes.push((await box.run(["run", "job"], { env: { WANTED } })).code);

  expect(codes).toEqual([75, 75, 1, 0]);
  expect(await history(box)).toMatchObject([
    { outcome: "skipped", reason: "precondition", count: 2, cost_usd: null },
    { outcome: "failed", reason: "precondition", message: "precondition exited with status 2: no news" },
    { outcome: "success" },
  ]);
  expect(box.calls("claude")).toHaveLength(1);
});

scenario("a precondition and a check run in the workdir with the run's environment", async (box) => {
  box.stub("look", "");
  box.write("work/file", "");
  box.config(
    shell("job", "true", 'workdir = "~/work"', 'env = { A = "b" }', 'precondition = ["look"]', 'check = ["look"]'),
  );

  await box.run(["run", "job"]);

  const call = { cwd: box.path("work"), env: { A: "b", HARNESS_NAME: "job", HARNESS_RUN_ID: "1" } };
  expect(box.calls("look")).toMatchObject([call, call]);
});

scenario("a command that is a string runs under sh, which stops at the first line that fails", async (box) => {
  box.replay("claude", "claude-success");
  const keys = ["precondition", "context", "check", "on_success"];
  const noting = (key) => `${key} = '''\ntest "$HARNESS_PARAM_STOP" != ${key}\necho ${key} | tee -a ~/steps\n'''`;
  box.config(claude("job", 'params = { stop = "" }', ...keys.map(noting)));

  const whole = await box.json(["run", "job", "--set", "stop=$(touch ran)"]);
  const stopped = await box.json(["run", "job", "--set", "stop=check"]);

  expect([whole, stopped]).toMatchObject([{ outcome: "success" }, { outcome: "failed", reason: "check" }]);
  expect(box.read("steps").trim().split("\n")).toEqual([...keys, "precondition", "context"]);
  expect(box.has("ran")).toBe(false);
});

for (const key of ["precondition", "check"]) {
  scenario(`a ${key} that hangs or does not exist fails the run`, async (box) => {
    box.config(
      shell("hangs", "true", 'timeout = "2s"', `${key} = ["sleep", "600"]`) +
        shell("absent", "true", `${key} = ["nonesuch"]`),
    );

    expect(await box.json(["run", "hangs"])).toMatchObject({ reason: key, message: `${key} took more than 2s` });
    expect(await box.json(["run", "absent"])).toMatchObject({
      reason: key,
      message: expect.stringContaining("nonesuch"),
    });
  });
}

scenario("an agent that only asks a question fails its check, and the question is shown", async (box) => {
  box.stub("claude", prints(result("What would you like me to do?")));
  box.config(claude("job", 'check = ["test", "-s", "report.md"]'));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "check", exit_code: 0 });
  for (const verb of ["runs", "digest"])
    expect((await box.run([verb])).stdout).toContain("What would you like me to do?");
});

scenario("a check is not run after a failure, so it cannot redeem one", async (box) => {
  box.config(shell("job", "exit 3", 'check = ["touch", "checked"]'));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "exit" });
  expect(box.has("checked")).toBe(false);
});

scenario("idle_timeout ends a silent run, and any output at all puts it off", async (box) => {
  const idle = 'idle_timeout = "3s"';
  box.config(
    shell("silent", "echo hello; sleep 600", idle) +
      shell("dots", "echo $$ >started; until [ -e go ]; do printf . >&2; sleep 0.05; done", idle),
  );
  const dots = box.run(["run", "dots"]);
  await atGate(box);

  // It starts later, so by its end the other has outlived its own idle_timeout.
  const silent = await box.run(["run", "silent"]);
  box.write("go", "");

  expect([silent.code, (await dots).code]).toEqual([124, 0]);
  expect(await history(box, "silent")).toMatchObject([{ outcome: "timed_out", reason: "idle", answer: "hello" }]);
});

scenario("a denied tool fails the run unless allow_denials is set", async (box) => {
  box.replay("claude", "claude-tool-no-auto-accept");
  box.config(claude("strict") + claude("lenient", "allow_denials = true"));

  expect(await box.json(["run", "strict"])).toMatchObject({
    reason: "denied",
    message: expect.stringContaining("allow_denials"),
  });
  expect(await box.json(["run", "lenient"])).toMatchObject({ outcome: "success" });
});
