import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { ANSWER, adding, call, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const usage = { input: 100, cached: 2000, cacheWrite: 300, output: 20, thinking: 5000 };
const step = adding({ text: "One moment." }, shell('echo "written by $HARNESS_NAME" | tee marker.txt'));
const script = adding({ usage }, steps(step, say(ANSWER)));
const UNCOUNTED = ["copilot", "crush"];

test.concurrent.each(Object.keys(CLIS))(
  "with auto_accept, a tool call of %s writes its file in the workdir, and every token counts once",
  async (cli) => {
    await using box = await openHarness({ clis: [cli], script });
    box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

    expect(await box.json("run", "job")).toMatchObject({
      outcome: "success",
      // crush prints all that the model said.
      answer: cli === "crush" ? expect.stringContaining(ANSWER) : ANSWER,
      tokens: UNCOUNTED.includes(cli) ? null : { input: 2 * 2400, output: 2 * 5020 },
    });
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

test.concurrent.each(["claude", "pi", "qwen"])("%s that is killed has still booked its tokens", async (cli) => {
  const killed = shell("touch started; tail -f /dev/null");
  await using box = await openHarness({ clis: [cli], script: adding({ usage }, steps(step, killed)) });
  box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

  const run = box.json("run", "job");
  await box.waitFor("the second tool call", () => existsSync(box.path("work/started")));
  await box.harness("stop", "job");

  expect(await run).toMatchObject({ outcome: "cancelled", tokens: { input: 2 * 2400, output: 2 * 5020 } });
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
