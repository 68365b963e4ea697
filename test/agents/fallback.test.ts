import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { refuse, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

const isClaude = ({ model }) => model === CLIS.claude.model;
const job = (name, more = "") => `[harness.${name}]
harness = "claude-code"
model = "${CLIS.claude.model}"
prompt = "Do the ${name}."
workdir = "~/work"
auto_accept = true
${more}
`;

test("claude meets a limit, codex finishes the same run, other jobs stay held, and the release redoes nothing", async () => {
  const claude = steps(shell("echo half > notes"), refuse("quota"));
  const codex = steps(shell("echo whole >> notes"), say("Finished."));
  let isLimited = true;
  const script = (heard) => (!isClaude(heard) ? codex(heard) : isLimited ? claude(heard) : say("Done.")(heard));
  await using box = await openHarness({ clis: ["claude", "codex"], script });
  const fallback = `fallback = { harness = "codex", model = "${CLIS.codex.model}" }`;
  box.write({ [CONFIG]: job("chore", fallback) + job("other", "enabled = true") });

  const run = await box.json("run", "chore");

  expect(run).toMatchObject({ outcome: "success", agent: "codex", answer: "Finished.", cost_incomplete: true });
  expect(readFileSync(box.path("work/notes"), "utf8")).toBe("half\nwhole\n");
  await box.serve();
  await box.waitFor("the other job's skip", async () =>
    (await box.json("runs", "other")).some((each) => each.reason === "held"),
  );

  isLimited = false;
  await box.harness("resume", "other");
  await box.waitFor("its release", async () => (await box.json("runs", "other"))[0]?.outcome === "success");
  expect(await box.json("runs", "chore")).toMatchObject([{ id: run.id }]);
});

test("claude's provider answers 529, and codex finishes the run", async () => {
  const body = { type: "error", error: { type: "overloaded_error", message: "Come back later." } };
  const script = (heard) => (isClaude(heard) ? refuse({ status: 529, body }) : say("Finished."))(heard);
  await using box = await openHarness({ clis: ["claude", "codex"], script });
  box.write({ [CONFIG]: job("chore", `fallback = { harness = "codex", model = "${CLIS.codex.model}" }`) });

  expect(await box.json("run", "chore")).toMatchObject({ outcome: "success", agent: "codex", answer: "Finished." });
});
