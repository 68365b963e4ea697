/** What only GitHub has: check runs, and a limit on requests. */
import { expect } from "bun:test";
import { HOURLY_LIMIT } from "../github-server.ts";
import { STRANGER } from "../people.ts";
import { servedPullRequest } from "./feedback.ts";

export function checkRuns(on) {
  on(
    "a failed job's log is the cause, a cancelled one is none, and a failure is handled once",
    {},
    async (project, forge) => {
      const pull = await servedPullRequest(project);

      await forge.checkRun(pull.sha, "superseded", "cancelled");
      await forge.checkRun(pull.sha, "deploy", "skipped");
      await project.expectRuns(1);
      const log = `${"installing\n".repeat(50_000)}expected 4, got 5 do-nothing\n##[error]Exit code 1.\n${"clearing up\n".repeat(1000)}`;
      await forge.checkRun(pull.sha, "unit", "failure", { log });
      await project.untilSaid(pull.number);

      const prompt = project.prompts()[1];
      expect(prompt).toMatch(/unit.*expected 4, got 5/s);
      expect([prompt.includes("superseded"), prompt.length < 100_000]).toEqual([false, true]);
      // The agent changed nothing, so the head is as red as it was.
      await project.expectRuns(2);
      expect(project.tip(pull)).toBe(pull.sha);
    },
  );
}

/** Returns the figures. */
export async function expectCheapPolls(project, forge, count) {
  await forge.label(await forge.openIssue({ title: "Waits for a trusted label" }, STRANGER), "agent", STRANGER);
  const issues = [];
  while (issues.length < count) issues.push(await project.ask(`Issue ${issues.length}`));
  await project.serve();
  const pulls = [];
  for (const issue of issues) pulls.push(await project.untilPullRequest(issue));
  await project.untilPolled(2);

  const [from, used] = [forge.front.requests.length, forge.server.used];
  await project.untilPolled(3);
  const idle = forge.front.requests.slice(from).filter(({ status }) => status);
  expect(idle.filter(({ status, headers }) => status !== 304 || !headers["if-none-match"])).toEqual([]);
  expect(forge.server.used).toBe(used);

  // A busy hour, in which every pull request gets a comment and CI reports twice.
  for (const news of ["chat", "pending", "success"]) {
    for (const { number, sha } of pulls)
      await (news === "chat" ? forge.comment(number, "Looks good.") : forge.status(sha, "unit", news));
    await project.untilPolled();
  }
  const busyHour = forge.server.used - used;
  expect((busyHour / count) * 20).toBeLessThan(HOURLY_LIMIT / 5);
  expect(project.prompts()).toHaveLength(count);
  return { requestsInAPoll: Math.round(idle.length / 4), countedInABusyHour: busyHour };
}
