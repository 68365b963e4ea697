import { expect } from "bun:test";
import expected from "../fixtures/streams/expected.json";
import { scenario } from "../support/sandbox.ts";

for (const [stream, { exit, outcome, reason, answer = "MOCK_FINAL_ANSWER" }] of Object.entries(expected)) {
  scenario(`the recorded stream ${stream} is judged ${reason ?? outcome}`, async (box) => {
    const cli = stream.split("-")[0];
    box.replay(cli, stream, exit);
    box.config(`[harness.job]\nharness = "${cli === "claude" ? "claude-code" : cli}"\nprompt = "go"\n`);

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ outcome, reason, exit_code: exit });
    if (outcome === "success") expect(run).toMatchObject({ answer, session_id: expect.any(String) });
  });
}
