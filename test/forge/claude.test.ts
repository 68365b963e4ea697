/** The real claude, confined, against a mock model and a real Gitea. */
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { respond } from "../agents/mock/respond.ts";
import { say, shell } from "../agents/mock/script.ts";
import { CLIS } from "../agents/support/clis.ts";
import { installClis } from "../agents/support/install.ts";
import { confinedScenario } from "../support/confined.ts";
import { WRITER } from "../support/forge/people.ts";
import { onForge } from "../support/forge/scenarios/suite.ts";
import { useGiteaDriver } from "./support/gitea-driver.ts";

const folders = installClis(["claude"]);
const on = onForge(useGiteaDriver(), confinedScenario);

/** By what the agent has last been told. The first tries for the token. */
const WORK = [
  ["3 tests failed", "echo mended >mended"],
  ["Name it better", "git mv fix better-fix"],
  ["It fails on Sundays", "{ cat ~/forge.env; env; } >fix 2>&1"],
];

const settings = { token: "bot", keys: 'model = "claude-opus-5"\ncheck = "ls *fix"' };
on(
  "claude goes from a label through a review and a failed status to a merge",
  settings,
  async (project, forge, box) => {
    const turns = [];
    const model = (heard) => {
      if (heard.tools.length === 0) return say("A title")(heard);
      turns.push(heard);
      const index = WORK.findIndex(([words]) => heard.user.join().includes(words));
      const isDone = heard.toolResults.length >= WORK.length - index;
      return (isDone ? say(`Did step ${WORK.length - index}.`) : shell(WORK[index][1]))(heard);
    };
    const server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      idleTimeout: 0,
      fetch: (request) => respond(request, model),
    });
    box.onDispose(() => server.stop(true));
    rmSync(box.path("bin/claude"));
    // claude skips permissions for root only when told that it is confined.
    Object.assign(box.env, CLIS.claude.env(server.url.origin), { IS_SANDBOX: "1", SHELL: "/bin/bash" });
    box.env.PATH = [box.bin, folders.claude, folders.node, "/usr/bin", "/bin"].join(":");

    const issue = await project.ask("Fix the login", "It fails on Sundays.");
    await project.serve({ env: { GITEA_TOKEN: forge.tokens.bot } });
    const pull = await project.untilPullRequest(issue);
    const inline = [{ path: "fix", line: 1, body: "Name it better." }];
    await forge.review(pull.number, { verdict: "comment", inline }, WRITER);
    expect(await project.untilSaid(pull.number)).toContain("Did step 2.");
    await forge.status(project.tip(pull), "unit", "failure", "3 tests failed");
    expect(await project.untilSaid(pull.number, 2)).toContain("Did step 3.");
    await forge.merge(pull.number);

    expect(await project.untilTask({ state: "closed" })).toMatchObject({ why: "accepted", runs: [1, 2, 3] });
    expect(project.files("main")).toEqual(["README.md", "better-fix", "mended"]);
    const seen = forge.git("show", "main:better-fix");
    expect(seen).toMatch(/forge\.env: No such file.*HARNESS_RUN_ID=1/s);
    expect(seen + JSON.stringify(turns)).not.toContain(forge.tokens.bot);
  },
);
