/** The scenarios of test/e2e/forge.test.ts, on a real Gitea. */
import { expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { allScenarios } from "../support/forge/scenarios/all.ts";
import { trust } from "../support/forge/scenarios/issues.ts";
import { fromLabelToMerge } from "../support/forge/scenarios/life.ts";
import { oneByOne, onForge } from "../support/forge/scenarios/suite.ts";
import { installLfs } from "./support/gitea.ts";
import { useGiteaDriver } from "./support/gitea-driver.ts";

const on = onForge(useGiteaDriver(), oneByOne);

allScenarios(on);
fromLabelToMerge(on, { token: "own", remote: "ssh" });
fromLabelToMerge(on, { token: "bot", remote: "scp" });
// An administrator's token finds out in another way who can write.
trust(on, "own");

on("a file in LFS is uploaded with its branch", { token: "bot" }, async (project, forge, box) => {
  symlinkSync(installLfs(), box.path("bin/git-lfs"));
  await project.git("lfs", "install", "--skip-repo");
  await forge.commit("main", { ".gitattributes": "work-* filter=lfs diff=lfs merge=lfs -text\n" });
  await project.serve();
  const pull = await project.untilPullRequest(await project.ask("Add a picture"));

  expect(forge.git("show", `${pull.head}:work-1`)).toContain("oid sha256:");
  await project.git("clone", "-q", "--branch", pull.head, `${forge.front.origin}/${forge.name}.git`, box.path("other"));
  expect(box.read("other/work-1")).toBe("work\n");
});

on("doctor finds a token that may push but not comment", { token: "mute" }, async (_project, forge, box) => {
  const { stdout } = await box.run(["doctor"]);

  expect(stdout).toMatch(/lacks\s+the\s+right\s+to\s+comment/);
  expect(stdout).not.toMatch(/open\s+pull\s+requests/);
  expect(await forge.pullRequests()).toEqual([]);
});
