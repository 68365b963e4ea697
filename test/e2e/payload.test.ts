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

scenario("a command's whole stdout goes to the harness after it, masked, and only its ends past 1 MiB", async (box) => {
  const lines = `  first\n${"line\n".repeat(100_000)}`;
  box.write("out", `${lines}very-secret-token\n\n`);
  box.config(
    shell("first", "cat out", 'env = { TOKEN = "very-secret-token" }') + shell("next", "cat >got", 'after = "first"'),
  );
  await box.serve();

  await box.run(["run", "first"]);
  await box.untilRun("next");
  expect(box.read("got") === `${lines}***\n\n`).toBe(true);

  box.write("out", `start\n${"é\n".repeat(MIB / 2)}end`);
  await box.run(["run", "first"]);
  await box.untilRun("next", (run) => run.id === 4 && run.ended_at);
  expect(box.read("got").replace(/[é\n\uFFFD]/g, "")).toBe("start […] end");
  expect(statSync(box.path("got")).size).toBeWithin(MIB - 100, MIB + 1);
});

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
