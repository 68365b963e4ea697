import { afterAll, expect, spyOn, test } from "bun:test";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { CappedLog } from "../../src/run/launch/capped-log.ts";
import { StepOutput } from "../../src/run/step/output.ts";

const folder = mkdtempSync(`${tmpdir()}/step-output-`);
afterAll(() => rmSync(folder, { recursive: true }));

/** The least room that a step is given. */
const ROOM = 64 * 1024;
const FLOOD = "noise\n".repeat(20_000);

/** Watches a live step that has printed `FLOOD` and then gone quiet. */
function watch({ alreadyRead = 0, onLines = () => {} }) {
  writeFileSync(`${folder}/stdout`, FLOOD);
  writeFileSync(`${folder}/stderr`, "");
  const seen = { pauses: 0, text: "" };
  const context = { journal: { steps: [], checkpoint() {} }, settings: { maxLogBytes: 0 }, show() {} };
  const step = { name: "agent", stdout: { offset: alreadyRead, head: null }, stderr: { offset: 0, head: null } };
  const process = {
    output: (name, position) => new CappedLog(`${folder}/${name}`, position),
    whilePaused(work) {
      seen.pauses++;
      work();
    },
  };
  const transcript = {
    stdout(lines) {
      seen.text += lines;
      onLines();
    },
    takeActivity: () => [],
  };
  return { output: new StepOutput(context, step, process, transcript, {}, () => {}), seen };
}

const logSize = () => statSync(`${folder}/stdout`).size;

test("a log is cut even when its last lines used up the time for reading, and nothing follows them", () => {
  const { output, seen } = watch({ onLines: () => Bun.sleepSync(25) });

  while (output.follow());

  expect(seen.text).toBe(FLOOD);
  expect(logSize()).toBeLessThanOrEqual(ROOM);
});

test("a log that an earlier watcher read and did not cut is cut, which does not count as new output", () => {
  const { output } = watch({ alreadyRead: FLOOD.length });

  expect(output.follow()).toBe(false);
  expect(logSize()).toBeLessThanOrEqual(ROOM);
});

test("a quiet step whose log cannot be cut is paused only once", () => {
  const cut = spyOn(CappedLog.prototype, "cut").mockImplementation(() => {});
  const { output, seen } = watch({ alreadyRead: FLOOD.length });

  for (let look = 0; look < 3; look++) output.follow();
  cut.mockRestore();

  expect(seen.pauses).toBe(1);
});
