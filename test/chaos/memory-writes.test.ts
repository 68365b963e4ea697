import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { inSandbox } from "../support/sandbox.ts";
import { storedRuns } from "../support/store.ts";
import { killServeAfterWrite, STRACE } from "../support/strace.ts";

const note = (word) => `["sh", "-c", 'echo ${word} | tee -a "$HARNESS_MEMORY_DIR/seen"']`;
const job = (status) => `[harness.job]
memory = true
prompt = "Go."
context = ${note("context")}
command = ${note("agent")}
on_success = ["sh", "-c", "exit ${status}"]
`;

/** Runs the job under a serve that is killed after its rename of that number, if it makes so many. */
const runJob = (status, fatalWrite) =>
  inSandbox(async (box) => {
    const memory = `${box.state}/memory/job`;
    box.write(`${memory}/current/seen`, "earlier\n");
    box.config(`${job(status)}enabled = true`);
    const hasBegun = () => box.has(`${box.state}/runs/1`);
    const hasEnded = () => hasBegun() && storedRuns(box).some((run) => run.ended_at);
    let writes = 0;
    const killed = await killServeAfterWrite(box, () => hasBegun() && ++writes === fatalWrite, hasEnded);
    if (killed) {
      box.config(job(status));
      await box.serve();
    }
    const { reason } = await box.untilRun("job");
    return { killed, reason, seen: box.read(`${memory}/current/seen`), folders: readdirSync(memory) };
  });

test.skipIf(!STRACE).each([
  ["a success changes the memory once", 0, { reason: null, seen: "earlier\ncontext\nagent\n" }],
  ["a failure leaves the memory alone", 1, { reason: "on_success", seen: "earlier\n" }],
])(
  "%s, whichever rename serve is killed after",
  async (_, status, expected) => {
    let kills = 0;
    for (let write = 1; write === kills + 1; write++) {
      const { killed, ...ending } = await runJob(status, write);
      expect({ write, ...ending }).toEqual({ write, ...expected, folders: ["current"] });
      if (killed) kills++;
    }
    console.log(`killed after each of ${kills} renames`);
    expect(kills).toBeGreaterThan(10);
  },
  600_000,
);
