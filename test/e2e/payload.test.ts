/** Where an event's payload goes, and where it does not. */
import { expect } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { claude, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const MIB = 1024 * 1024;
const replay = (box, event, ...args) =>
  box.json(["run", "job", "--event", box.write("event.json", JSON.stringify(event)), ...args]);

scenario(
  "a sender's text is the stdin of precondition and context, and is in no prompt, argv or variable",
  async (box) => {
    const steps = ["ready", "gather", "agent", "verify", "publish"];
    for (const name of steps) box.stub(name, "echo chosen");
    const keys = `[harness.job]
harness = "command"
argv = ["agent", "{{event.file}}"]
prompt_template = "{{run.source}} {{event.kind}} {{event.received_at}} {{event.repo}}#{{event.number}} [{{event.id?}}]"
precondition = ["ready"]
check = ["verify"]
on_success = ["publish"]
`;
    const event = {
      ...{ source: "webhook.ci", kind: "webhook", id: "HOSTILE id", received_at: "2026-01-02T03:04:05Z" },
      ...{ repo: "me/app", number: "12", payload: "HOSTILE\n" },
    };
    box.config(keys);
    await replay(box, event);
    box.config(`${keys}context = ["gather"]`);
    await replay(box, event);

    const [{ argv, env, stdin }, second] = box.calls("agent");
    expect(stdin).toBe("webhook.ci webhook 2026-01-02T03:04:05Z me/app#12 []");
    expect(second.stdin).toContain(">\nchosen\n<");
    expect(env).toMatchObject({ HARNESS_RUN_SOURCE: "webhook.ci", HARNESS_EVENT_FILE: argv[0] });
    expect([JSON.parse(box.read(argv[0])), statSync(argv[0]).mode & 0o777]).toEqual([event, 0o600]);
    for (const name of steps) {
      for (const { stdin: read, ...rest } of box.calls(name)) {
        expect(read.includes("HOSTILE")).toBe(name === "ready" || name === "gather");
        expect(JSON.stringify(rest)).not.toContain("HOSTILE");
      }
    }
  },
);

scenario("a command with no prompt reads the payload's bytes, and its event file can be replayed", async (box) => {
  const bytes = Buffer.from([0, 255, 13, 10, 128]);
  box.config(shell("job", 'cat >got-$HARNESS_RUN_ID; cp "$HARNESS_EVENT_FILE" kept.json'));

  await replay(box, { payload_base64: bytes.toString("base64") });
  await box.run(["run", "job", "--event", "kept.json"]);

  expect([1, 2].map((id) => readFileSync(box.path(`got-${id}`)))).toEqual([bytes, bytes]);
});

scenario(
  "a command's stdout reaches the next command byte for byte, and an agent with only secrets masked",
  async (box) => {
    const text = `  first\n${"one more line\n".repeat(400_000)}production-eu very-secret-token\n`;
    const bytes = Buffer.concat([Buffer.from(text), Buffer.from("café\n\n", "latin1")]);
    box.write("out", bytes);
    box.stub("agent", "true");
    const first = shell("first", "cat out", 'env = { TARGET = "production-eu", TOKEN = "very-secret-token" }');
    const agent = '[harness.agent]\ncommand = ["agent"]\nprompt = "Sum up."\nafter = "first"\n';
    box.config(`[daemon]\nmax_log_mb = 1\n${first}${shell("next", "cat >got", 'after = "first"')}${agent}`);
    await box.serve();

    await box.run(["run", "first"]);

    for (const name of ["next", "agent"]) expect((await box.untilRun(name)).outcome).toBe("success");
    expect(readFileSync(box.path("got")).equals(bytes)).toBe(true);
    expect(box.calls("agent")[0].stdin.includes(text.replace("very-secret-token", "***"))).toBe(true);
  },
);

scenario("a command fails past 25 MiB of stdout, but only if a harness runs after it", async (box) => {
  const printing = (name) => shell(name, "yes 'one more line' | head -c $(cat size)");
  box.config(printing("first") + printing("alone") + shell("next", "wc -c", 'after = "first"'));
  await box.serve();

  box.write("size", `${25 * MIB + 1}`);
  expect(await box.json(["run", "first"])).toMatchObject({ outcome: "failed", reason: "truncated" });
  expect(await box.json(["run", "alone"])).toMatchObject({ outcome: "success" });
  box.write("size", `${25 * MIB}`);
  expect(await box.json(["run", "first"])).toMatchObject({ outcome: "success" });

  expect(await box.untilRun("next")).toMatchObject({ id: 4, answer: `${25 * MIB}` });
});

for (const [kind, program, shown] of [
  ["claude-code", "claude", "ann\\@example.org"],
  ["codex", "codex", "ann@example.org"],
]) {
  scenario(`${program} is handed an address as ${shown}`, async (box) => {
    box.stub(program, "true");
    box.config(`[harness.job]\nharness = "${kind}"\nprompt = "Go."\nprompt_delivery = "stdin"`);

    await replay(box, { source: "after.build", payload: "ann@example.org" });

    const [{ stdin }] = box.calls(program);
    expect([stdin.includes(`\n${shown}\n`), stdin.includes("backslash")]).toEqual([true, program === "claude"]);
  });
}

scenario("an agent's whole answer goes below the next prompt, unless a context selects from it", async (box) => {
  new Repository(box);
  const answer = `${"long ".repeat(5000)}end`;
  box.stub("claude", prints(result(answer)));
  for (const name of ["plain", "selective"]) box.stub(name, "true");
  const follower = (name) => `[harness.${name}]\ncommand = ["${name}"]\nprompt = "Sum up."\nafter = "first"\n`;
  const first = claude("first", 'workdir = "~/repo"', "worktree = true");
  box.config(`${first}${follower("plain")}${follower("selective")}context = ["tail", "-c", "3"]`);
  await box.serve();

  await box.run(["run", "first"]);

  for (const name of ["plain", "selective"]) await box.untilRun(name);
  const dataOf = (name) => /^Sum up\.\n.*?<(data-\w+)>\n(.*)\n<\/\1>\n$/s.exec(box.calls(name)[0].stdin)[2];
  expect([dataOf("plain"), dataOf("selective")]).toEqual([answer, "end"]);
});

scenario("a blank answer adds nothing to the next prompt, which still runs", async (box) => {
  box.stub("agent", "true");
  box.config('[harness.job]\ncommand = ["agent"]\nprompt = "Go."');

  await replay(box, { source: "after.build", payload: "\n" });

  expect(box.calls("agent")).toMatchObject([{ stdin: "Go." }]);
});

scenario("a dry run takes parameters and an event", async (box) => {
  box.config(`[harness.job]\nharness = "command"\nparams = { to = "old" }\nwatch = "~/in/*"
argv = ["mv", "{{event.path}}", "{{params.to}}"]`);

  const dry = await replay(box, { path: "/in/a b" }, "--dry-run", "--set", "to=done");

  expect(dry.argv).toEqual(["mv", "/in/a b", "done"]);
});
