import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { ANSWER, adding, call, refuse, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const usage = { input: 100, cached: 2000, cacheWrite: 300, output: 20, thinking: 5000 };
const step = adding({ text: "One moment." }, shell('echo "written by $HARNESS_NAME" | tee marker.txt'));
const script = adding({ usage }, steps(step, say(ANSWER)));

/** The mock's own count. */
function billed(box) {
  const total = (side) => box.bill.reduce((sum, each) => sum + each[side], 0);
  return { input: total("input"), output: total("output") };
}

test.concurrent.each(Object.keys(CLIS))(
  "with auto_accept, a tool call of %s writes its file in the workdir, and every token counts once",
  async (cli) => {
    await using box = await openHarness({ clis: [cli], script });
    box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

    const run = await box.json("run", "job");

    expect(run).toMatchObject({
      outcome: "success",
      // crush prints all that the model said.
      answer: cli === "crush" ? expect.stringContaining(ANSWER) : ANSWER,
      tokens: billed(box),
    });
    expect(box.turns).toHaveLength(2);
    expect(readFileSync(box.path("work/marker.txt"), "utf8")).toBe("written by job\n");
    const { toolResults } = box.turns.at(-1);
    // qwen stops reading once the command has exited, so on a busy machine it can miss the output.
    const wasMissed = cli === "qwen" && toolResults.join().includes("Output: (empty)");
    expect(toolResults).toEqual([expect.stringContaining(wasMissed ? "Exit Code: 0" : "written by job")]);
    expect((await box.harness("logs", "job")).stdout.includes("written by job")).toBe(cli !== "crush" && !wasMissed);
  },
);

test.concurrent.each(["claude", "copilot"])(
  "without auto_accept, a write that %s denies fails the run although it exits 0",
  async (cli) => {
    await using box = await openHarness({ clis: [cli], script });
    box.configure(cli, { prompt: "Leave a marker." });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "denied", exit_code: 0 });
    expect(existsSync(box.path("work/marker.txt"))).toBe(false);
  },
);

test.concurrent.each(Object.keys(CLIS))("%s that fails has still booked its tokens", async (cli) => {
  await using box = await openHarness({ clis: [cli], script: steps(adding({ usage }, step), refuse("400")) });
  box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

  const run = await box.json("run", "job");

  expect(run).toMatchObject({ outcome: "failed", tokens: billed(box) });
  expect(run.tokens.output).toBeGreaterThanOrEqual(5020);
});

test.concurrent.each(Object.keys(CLIS))("%s that is killed has still booked its tokens", async (cli) => {
  const killed = shell("touch started; tail -f /dev/null");
  await using box = await openHarness({ clis: [cli], script: adding({ usage }, steps(step, killed)) });
  box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

  const run = box.json("run", "job");
  await box.waitFor("the second tool call", () => existsSync(box.path("work/started")));
  await box.harness("stop", "job");

  // opencode tells of a call only when its tools have run.
  const tokens = cli === "opencode" ? { input: 2400, output: 5020 } : billed(box);
  expect(await run).toMatchObject({ outcome: "cancelled", tokens });
  expect(box.turns).toHaveLength(2);
});

test.concurrent.each([
  ["opencode", { default_agent: "plan" }, /plan mode/i],
  ["claude", { permissions: { defaultMode: "plan" } }, /plan mode is active/i],
  ["gemini", { general: { defaultApprovalMode: "plan" } }, /Active Approval Mode: Plan/],
  ["qwen", { tools: { approvalMode: "plan" } }, /plan mode is active/i],
])("%s does not start in the plan mode that its settings ask for", async (cli, settings, reminder) => {
  await using box = await openHarness({ clis: [cli], script, settings: { [cli]: settings } });
  box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect(existsSync(box.path("work/marker.txt"))).toBe(true);
  expect([box.turns[0].system, ...box.turns[0].user].join()).not.toMatch(reminder);
});

test.concurrent("a patch that codex may not apply fails the run", async () => {
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: file\n+hello\n*** End Patch\nEND";
  await using box = await openHarness({ clis: ["codex"], script: steps(shell(patch), say(ANSWER)) });
  box.configure("codex", { prompt: "Leave a file." });

  expect(await box.json("run", "job")).toMatchObject({ reason: "denied", exit_code: 0 });
});

test.concurrent("gemini's file tools can write the memory folder", async () => {
  const write = (heard) => {
    const [, folder] = /memory folder for this run is (\S+)/.exec(heard.user.join("\n"));
    return call("write_file", { file_path: `${folder}/notes.md`, content: "Seen." })(heard);
  };
  await using box = await openHarness({ clis: ["gemini"], script: steps(write, say(ANSWER)) });
  const check = ["sh", "-c", 'grep Seen "$HARNESS_MEMORY_DIR/notes.md"'];
  box.configure("gemini", { prompt: "Take a note.", auto_accept: true, memory: true, check });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
});
