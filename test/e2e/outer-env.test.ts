import { expect } from "bun:test";
import { confinedScenario, sh } from "../support/confined.ts";
import { alerts, notify } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";

const TOKEN = "publishes-0123456789";
const notes = (step) => sh(`echo "${step} [$PUSH] [$BOTH] [$ALIAS]" >>~/seen; echo data; echo x >${step}`);

scenario("outer_env_file reaches precondition, context and on_success, and no other step", async (box) => {
  new Repository(box);
  box.write("first.env", "PUSH=replaced-by-the-next\nBOTH=outer\n");
  box.write("second.env", `PUSH=${TOKEN}\n`);
  const steps = ["precondition", "context", "worktree_setup", "command", "check", "on_success"];
  const keys = { workdir: "~/repo", worktree: true, prompt: "go", env: { BOTH: "inner" } };
  const commands = Object.fromEntries(steps.map((step) => [step, notes(step)]));
  box.config(job({ ...keys, ...commands, prompt_delivery: "stdin", outer_env_file: ["~/first.env", "~/second.env"] }));

  const run = await box.json(["run", "job"], { env: { PUSH: TOKEN, ALIAS: TOKEN } });

  expect(run).toMatchObject({ outcome: "success" });
  expect(box.read("seen").trim().split("\n")).toEqual([
    `precondition [${TOKEN}] [outer] []`,
    `context [${TOKEN}] [outer] []`,
    "worktree_setup [] [inner] []",
    "command [] [inner] []",
    "check [] [inner] []",
    `on_success [${TOKEN}] [outer] []`,
  ]);
});

scenario("a value of outer_env_file is masked in the agent's data, the record, the log and the alert", async (box) => {
  box.write("push.env", `WORD=${TOKEN}\n`);
  box.stub("agent", "echo done");
  const steps = { context: "echo issue $WORD", on_success: "echo refused $WORD; exit 1" };
  const keys = { command: ["agent"], prompt: "go", prompt_delivery: "stdin", outer_env_file: "~/push.env" };
  box.config(notify() + job({ ...keys, ...steps }));

  const run = await box.json(["run", "job"]);

  const shown = [
    box.calls("agent")[0].stdin,
    run.message,
    (await box.run(["logs", "job"])).stdout,
    alerts(box)[0].text,
  ];
  expect(shown).toEqual(["issue", "refused", "refused", "refused"].map((word) => expect.stringContaining(word)));
  expect(shown.join()).not.toContain(TOKEN);
  expect((await box.run(["doctor"])).stdout).toContain("~/push.env may hold secrets");
});

scenario("an outer_env_file that is missing, unusable or also an env_file is reported at its key", async (box) => {
  box.write("both.env", "A=b\n");
  const command = ["true"];
  box.config(
    harnesses({
      missing: { command, outer_env_file: "~/none.env" },
      folder: { command, outer_env_file: "~/bin" },
      both: { command, outer_env_file: "~/both.env", env_file: "~/both.env" },
      resident: { harness: "generic", args: ["-c", "true"], outer_env_file: "~/both.env" },
    }),
  );

  expect((await box.json(["validate"])).problems).toMatchObject([
    { harness: "missing", severity: "warning", message: expect.stringContaining("does not exist") },
    { harness: "folder", severity: "error" },
    { harness: "both", severity: "error", message: expect.stringContaining("the agent would get") },
    { harness: "resident", severity: "error", message: expect.stringContaining("outer_env_file") },
  ]);
});

confinedScenario("a sandbox can read no harness's outer_env_file, even in its workdir", async (box) => {
  for (const name of ["own", "other"]) box.write(`work/${name}.env`, `PUSH=${TOKEN}\n`);
  const command = sh("echo looked; cat own.env other.env; env");
  const on_success = sh('echo "$PUSH" >pushed');
  box.config(
    harnesses({
      job: { command, on_success, workdir: "~/work", sandbox: true, outer_env_file: "~/work/own.env" },
      other: { command, outer_env_file: "~/work/other.env" },
    }),
  );

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success" });
  const found = box.read(`${box.state}/runs/1/agent.stdout`);
  expect(found).toStartWith("looked");
  expect(found).not.toContain(TOKEN);
  expect(box.read("work/pushed")).toBe(`${TOKEN}\n`);
});
