/** Many issues, many pull requests and many kills, on a real Gitea and on the fake GitHub. */

import { describe, expect } from "bun:test";
import { expectCheapPolls } from "../support/forge/scenarios/github-only.ts";
import { manyIssues } from "../support/forge/scenarios/issues.ts";
import { fromLabelToMerge } from "../support/forge/scenarios/life.ts";
import { oneByOne, onForge, openFakeGitHub } from "../support/forge/scenarios/suite.ts";
import { useGiteaDriver } from "./support/gitea-driver.ts";

const [ISSUES, KILLS] = [20, 200];

describe.each([
  ["Gitea", useGiteaDriver()],
  ["GitHub", openFakeGitHub],
])("%s", (_, openForge) => {
  const on = onForge(openForge, oneByOne);

  manyIssues(on);

  const settings = { keys: "max_parallel = 2\nmax_runs_per_day = 1000" };
  on(
    "through kills and an outage, each issue has one pull request and each request one run and one answer",
    settings,
    async (project, forge, box) => {
      const issues = [];
      const asked = new Set();
      const askForMore = async () => {
        for (const { number } of (await forge.pullRequests()).filter(({ number }) => !asked.has(number))) {
          asked.add(number);
          await forge.comment(number, `/harness Request ${number}.`);
        }
      };

      let killsAtWork = 0;
      for (let kill = 0; kill < KILLS; kill++) {
        if (kill % (KILLS / ISSUES) === 0) issues.push(await project.ask("Mend it", `Case ${issues.length}.`));
        // Each new serve begins with no ETags, and so many would use up GitHub's hour.
        if (forge.server) forge.server.used = 0;
        if (kill === 80) forge.front.down();
        if (kill === 110) forge.front.up();
        const serve = await project.serve();
        await Promise.all([askForMore(), Bun.sleep(Math.random() * 1500)]);
        serve.kill("SIGKILL");
        await serve.done;
        killsAtWork += Number((await box.json(["tasks"])).some(({ state }) => state === "running"));
      }
      await project.serve();
      const isAnswered = async () => {
        await askForMore();
        const answers = await Promise.all([...asked].map((number) => project.said(number)));
        return asked.size >= ISSUES && answers.every((said) => said.join().includes("Did the work"));
      };
      await project.until("every request is answered", isAnswered, 300_000);
      await project.untilPolled(2);

      const pulls = await forge.pullRequests();
      const closed = pulls.map(({ body }) => Number(/Closes #(\d+)/.exec(body)[1]));
      expect(closed.sort((a, b) => a - b)).toEqual(issues);
      const wanted = [
        ...issues.map((_, index) => `Case ${index}.`),
        ...pulls.map(({ number }) => `Request ${number}.`),
      ];
      expect(
        project
          .prompts()
          .flatMap((prompt) => prompt.match(/(Case|Request) \d+\./g))
          .sort(),
      ).toEqual(wanted.sort());
      expect(project.prompts()).toHaveLength(2 * ISSUES);
      for (const { number, head } of pulls)
        expect([(await project.said(number)).length, project.files(head).length]).toEqual([1, 3]);
      for (const issue of issues) expect(await project.said(issue)).toEqual([]);
      console.log(`${killsAtWork} of ${KILLS} kills met a running task`);
      expect(killsAtWork).toBeGreaterThan(KILLS / 10);
    },
  );
});

const onGitHub = onForge(openFakeGitHub, oneByOne);

fromLabelToMerge(onGitHub, { token: "bot", remote: "scp" });

onGitHub("20 open pull requests use under a fifth of GitHub's hourly limit", {}, async (project, forge) =>
  console.log(await expectCheapPolls(project, forge, 20)),
);
