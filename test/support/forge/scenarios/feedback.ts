/** What is said on a pull request, by people and by CI. */
import { expect } from "bun:test";
import { READER, STRANGER, WRITER } from "../people.ts";

export async function servedPullRequest(project, body = "") {
  const issue = await project.ask("Mend it", body);
  await project.serve();
  return await project.untilPullRequest(issue);
}

export function comments(on) {
  on(
    "all that trusted people have newly asked for is one reply, and nothing else is any",
    {},
    async (project, forge) => {
      const bystander = await forge.openIssue({ title: "Another matter" });
      const pull = await servedPullRequest(project, "do-mention");
      const { number } = pull;
      const inline = (body) => [{ path: "work-1", line: 1, body }];
      expect(pull.body).not.toMatch(/@colleague|fixes #1/);

      await forge.comment(number, "/harness unwanted", STRANGER);
      await forge.comment(number, "/harness unwanted", READER);
      await forge.review(number, { verdict: "changes", body: "unwanted", inline: inline("unwanted") }, STRANGER);
      await forge.comment(number, "Just chatting about /harness here.");
      await forge.comment(number, "/harnessed is another word.");
      await forge.review(number, { verdict: "approve", body: "Fine by me." }, WRITER);
      await forge.comment(bystander, "/harness unwanted");
      await project.expectRuns(1);

      await project.stop();
      const first = await forge.comment(number, "/harness Add a test. do-mention");
      await forge.comment(number, "/harness\r\nAnd a note.", WRITER);
      await forge.review(number, { verdict: "comment", body: "One remark.", inline: inline("Spell it out.") }, WRITER);
      const theirs = await forge.commit(pull.head, { "by-hand.txt": "a person's work\n" });
      await project.serve();
      const answer = await project.untilSaid(number);

      for (const text of ["Add a test.", "And a note.", "Spell it out."]) expect(project.prompts()[1]).toContain(text);
      expect(project.prompts()[1]).not.toContain("unwanted");
      expect(project.files(pull.head)).toEqual(["README.md", "by-hand.txt", "work-1", "work-2"]);
      expect(forge.git("merge-base", theirs, pull.head)).toBe(theirs);
      // It is posted under the owner's own name, and holds a line that begins /harness.
      expect(answer).toMatch(/Thanks @ colleague.*do it again/s);
      await forge.editComment(first, "/harness Add a test, please.");
      await project.expectRuns(2);

      await forge.comment(number, "/harness do-ask");
      expect(await project.untilSaid(number, 2)).toMatch(/Postgres or SQLite\?.*\/harness/s);
      expect(project.prompts()[2]).not.toContain("And a note.");
      await project.expectRuns(3);
      expect([await project.said(number), await forge.pullRequests()].map(({ length }) => length)).toEqual([2, 1]);
      expect(project.files(pull.head)).not.toContain("work-3");
    },
  );

  on(
    "a comment made during a run is the next reply, and a push made during it is not overwritten",
    {},
    async (project, forge, box) => {
      const pull = await servedPullRequest(project);
      await forge.comment(pull.number, "/harness do-wait");
      await project.until("the agent is at work", () => box.has("waiting"));

      await forge.comment(pull.number, "/harness One more thing.");
      const theirs = await forge.commit(pull.head, { "by-hand.txt": "a person's work\n" });
      box.write("go", "");
      await project.until("both replies are pushed", () => project.files(pull.head).length === 5);

      expect(forge.git("merge-base", theirs, pull.head)).toBe(theirs);
      expect(project.prompts().map((prompt) => prompt.includes("One more thing."))).toEqual([false, false, true]);
    },
  );
}

export function checks(on) {
  on("a check of the head's own fails: three rounds, and then it takes a person's word", {}, async (project, forge) => {
    const pull = await servedPullRequest(project);
    const report = (name, state) => forge.status(project.tip(pull), name, state, `${name} says ${state}`);

    await forge.status(forge.git("rev-parse", "main"), "flaky", "failure");
    await report("flaky", "failure");
    await project.expectRuns(1);
    await report("slow", "pending");
    await report("unit", "failure");
    await project.expectRuns(1);

    await report("slow", "success");
    await project.untilSaid(pull.number);
    expect(project.prompts()[1]).toContain("unit says failure");
    expect(project.prompts()[1]).not.toContain("flaky");
    for (const round of [2, 3]) {
      // A spell of green in between starts no new count.
      await report("unit", "success");
      await project.untilPolled();
      await report("unit", "failure");
      await project.untilSaid(pull.number, round);
    }
    await report("unit", "failure");

    expect(await project.untilSaid(pull.number, 4)).toMatch(/unit.*\/harness/s);
    await project.untilTask({ waiting_for: "answer" });
    await project.untilPolled(2);
    expect([project.prompts().length, (await project.said(pull.number)).length]).toEqual([4, 4]);

    await forge.comment(pull.number, "/harness Try the other way.");
    await project.untilSaid(pull.number, 5);
    await report("unit", "failure");
    await project.untilSaid(pull.number, 6);
    expect(project.prompts()).toHaveLength(6);
  });
}
