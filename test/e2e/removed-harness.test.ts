import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";

const OTHER = shell("other", "true");
const JOB = shell("job", "false", 'schedule = "@every 1d"');
const PAUSED = { state: "paused", consecutive_failures: 1 };

async function failAndPause(box, options) {
  await box.run(["run", "job"], options);
  await box.run(["pause", "job"], options);
}

/** How `job` stands once serve has loaded what `edit` left, and then the config as it was. */
async function standingAfter(box, edit) {
  box.config(OTHER + JOB);
  await failAndPause(box);
  await box.serve();
  for (const change of [edit, () => box.config(OTHER + JOB)]) {
    change();
    await box.api("POST", "/v1/reload");
  }
  return await box.json(["describe", "job"]);
}

scenario("a harness that takes the name of a removed one has neither its pause nor its failures", async (box) => {
  expect(await standingAfter(box, () => box.config(OTHER))).toMatchObject({
    state: "scheduled",
    consecutive_failures: 0,
  });
});

for (const [fault, edit] of [
  ["has a syntax error", (box) => box.config(`${OTHER}[harness.jo`)],
  ["has an error in that harness", (box) => box.config(`${OTHER}${JOB}timeout = "soon"`)],
  ["is empty", (box) => box.config("")],
  ["is missing", (box) => rmSync(box.configPath)],
]) {
  scenario(`a pause and a failure outlast a moment in which the config ${fault}`, async (box) => {
    expect(await standingAfter(box, () => edit(box))).toMatchObject(PAUSED);
  });
}

scenario("a run set for later outlasts a moment in which its table is cut from the config", async (box) => {
  box.config(OTHER + JOB);
  await box.serve();
  await box.run(["trigger", "job", "--at", "in 2h"]);

  for (const config of [OTHER, OTHER + JOB]) {
    box.config(config);
    await box.api("POST", "/v1/reload");
  }

  expect(await box.json(["runs", "job"])).toMatchObject([{ trigger: "at", outcome: "queued" }]);
});

scenario("serve leaves the pause and the failures of a project that it does not have", async (box) => {
  box.config(OTHER);
  box.write("shop/harness.toml", JOB);
  await failAndPause(box, { cwd: "shop" });

  await box.serve();
  await box.api("POST", "/v1/reload");

  expect(await box.json(["describe", "job"], { cwd: "shop" })).toMatchObject({ name: "shop/job", ...PAUSED });
});
