/** An issue that is worked on in a Pod. */
import { expect } from "bun:test";
import { Project } from "../support/forge/project.ts";
import { openFakeGitHub } from "../support/forge/scenarios/suite.ts";
import { prints, result } from "../support/night.ts";
import { podScenario } from "./cluster.ts";

podScenario("an issue's work in a Pod becomes a pull request, and the token stays here", async (box, cluster) => {
  const project = await Project.open(box, openFakeGitHub, {
    keys: 'runs_on = "fleet"\nenv = { PATH = "/shared:/usr/bin:/bin" }',
    more: '[runner.fleet]\nkind = "kubernetes"\nimage = "tools"',
  });
  const work = "cat >/shared/prompt; { env; git config -l; } >/shared/seen; echo work >mended";
  cluster.share("claude", `#!/bin/sh\n${work}\n${prints(result("Mended."))}\n`, 0o755);
  const issue = await project.ask("Mend it", "It fails on Sundays.");

  await project.serve({ env: { GH_ENTERPRISE_TOKEN: project.forge.tokens.own } });
  const pull = await project.untilPullRequest(issue);

  expect(project.files(pull.head)).toEqual(["README.md", "mended"]);
  expect(box.read("cluster/shared/prompt")).toContain("It fails on Sundays.");
  expect(box.read("cluster/shared/seen")).toContain("HARNESS_RUN_ID=1");
  await project.expectTokenKept();
});
