import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { ANSWER, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const script = steps(shell('echo "written by $HARNESS_NAME" | tee marker.txt'), say(ANSWER));

test.each(Object.keys(CLIS))("with auto_accept, a tool call of %s writes its file in the workdir", async (cli) => {
  await using box = await openHarness({ clis: [cli], script });
  box.configure(cli, { prompt: "Leave a marker.", auto_accept: true });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER });
  expect(readFileSync(box.path("work/marker.txt"), "utf8")).toBe("written by job\n");
  expect(box.turns.at(-1).toolResults).toEqual([expect.stringContaining("written by job")]);
});

test("without auto_accept, a write that claude denies fails the run although claude exits 0", async () => {
  await using box = await openHarness({ clis: ["claude"], script });
  box.configure("claude", { prompt: "Leave a marker." });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "denied", exit_code: 0 });
  expect(existsSync(box.path("work/marker.txt"))).toBe(false);
});
