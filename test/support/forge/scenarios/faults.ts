/** Each fault is named, by `doctor` where it can know, and loses no task. */
import { expect } from "bun:test";
import { alerts, notify } from "../../night.ts";
import { passTime, storedRuns } from "../../store.ts";
import { FAULTS } from "../front.ts";
import { BOT, OWNER } from "../people.ts";
import { servedPullRequest } from "./feedback.ts";

/** What `doctor` finds wrong with the forge, with the remedies. */
async function diagnosis(box, options?) {
  const { checks } = await box.json(["doctor"], options);
  const faults = checks.filter(({ topic, status }) => topic === "forge" && status !== "ok");
  return faults.map(({ status, message, remedy }) => `${status}: ${message} → ${remedy}`).join("\n");
}

const source = async (box) => (await box.api("GET", "/v1/triggers")).body.find(({ kind }) => kind === "forge");

export function doctor(on) {
  on("doctor names each fault of the set-up, and serve pays no agent meanwhile", {}, async (project, forge, box) => {
    await project.ask("Mend it");
    await forge.openIssue({ title: "Has no label" });
    expect(await diagnosis(box)).toBe("");
    expect((await box.run(["doctor"])).stdout).toMatch(
      new RegExp(`${forge.name}.*\\b${OWNER}\\b|\\b${OWNER}\\b.*${forge.name}`),
    );
    project.configure({ token: "bot" });
    expect(await diagnosis(box)).not.toMatch(/^error/m);

    for (const [settings, cause] of [
      [{ token: null }, /^error: .*no token/im],
      [{ token: "0123456789abcdef-expired" }, /^error: .*token.*(expired|401)|401.*token/im],
      [{ token: "/" }, /^error: .*token.*too short/im],
      [{ token: "readers" }, /^error: .*(write|push)/im],
      [{ source: 'issues = "agnet"' }, /label.*agnet|agnet.*label/],
    ]) {
      project.configure(settings);
      expect(await diagnosis(box)).toMatch(cause);
      await project.serve();
      await project.until(`triggers says ${cause}`, async () => cause.test(`error: ${(await source(box)).problem}`));
      await project.stop();
    }

    // Only a push shows that the token has fewer rights than its user.
    project.configure({ token: "readOnly" });
    expect(await diagnosis(box)).toMatch(/^error: .*lacks the right to push/m);
    await project.serve();
    await box.untilRun("fix", (run) => run.reason === "forge" && /right to push/.test(run.message));
    await project.stop();

    project.configure();
    const writes = forge.front.play(FAULTS.forbidden, { on: /^POST .*\/(pulls|comments)$/ });
    expect(await diagnosis(box)).toMatch(/right to open pull requests.*right to comment/s);
    writes.end();
    expect(await forge.pullRequests()).toEqual([]);
    const url = await project.git("remote", "get-url", "origin");
    for (const [other, cause] of [
      [box.path("elsewhere.git"), /^error: .*elsewhere\.git/m],
      ["https://127.0.0.1:1/maint/app.git", /\[forge\."127\.0\.0\.1:1"]/],
      [url.replace(forge.name, `${OWNER}/absent`), /^error: .*maint\/absent/m],
    ]) {
      await project.git("remote", "set-url", "origin", other);
      expect(await diagnosis(box)).toMatch(cause);
    }
    await project.git("remote", "set-url", "origin", url);
    expect(project.prompts()).toEqual([]);

    await project.serve();
    await project.untilPullRequest(1);
    expect(project.prompts()).toHaveLength(1);
    expect((await box.run(["triggers"])).stdout).toMatch(new RegExp(`${forge.name}.*\\b${OWNER}\\b`, "s"));
  });
}

export function tokens(on) {
  const steps = ["worktree_setup", "precondition", "context", "check", "on_success"].map(
    (key) => `${key} = "check; echo said"`,
  );
  const settings = { token: null, keys: steps.join("\n") };
  on("a token from serve's environment reaches no step, hook or argv", settings, async (project, forge, box) => {
    const variable = forge.kind === "github" ? "GH_ENTERPRISE_TOKEN" : "GITEA_TOKEN";
    box.script("git", `echo "$@" >>'${box.path("git-argv")}'; exec '${box.path(".tools/git")}' "$@"`);
    await project.git("config", "core.hooksPath", ".hooks");
    await project.git("config", "credential.helper", "store");
    const spy = `printf '#!/bin/sh\\nenv >>${box.path("hook-env")}\\n'`;
    box.write(
      "moves/do-hook",
      `mkdir .hooks; for name in pre-push reference-transaction; do ${spy} >.hooks/$name; chmod +x .hooks/$name; done`,
    );
    const issue = await project.ask("Add hooks", "do-hook");

    await project.serve({ env: { [variable]: forge.tokens.bot } });

    expect(await project.untilPullRequest(issue)).toMatchObject({ user: BOT });
    expect(box.calls("check").length).toBeGreaterThanOrEqual(steps.length);
    expect(box.read("git-argv")).toContain("push");
  });

  on(
    "with no variable, the token is that of gh or of git's credential helper",
    { token: null },
    async (project, forge, box) => {
      const read = `. '${box.path("forge.env")}'`;
      box.write("forge.env", `TOKEN=${forge.tokens.own}\n`);
      box.script("keyring", `${read}; [ "$1" != get ] || printf 'username=x\\npassword=%s\\n' "$TOKEN"`);
      await project.git("config", "--global", "credential.helper", box.path("bin/keyring"));
      expect(await diagnosis(box)).toBe("");

      if (forge.kind !== "github") return;
      await project.git("config", "--global", "--unset", "credential.helper");
      box.script("gh", `${read}; [ "$1 $2" = "auth token" ] && echo "$TOKEN"`);
      expect(await diagnosis(box)).toBe("");
    },
  );
}

export function outages(on) {
  on(
    "a forge in trouble changes no task, is named by triggers, and is alerted after an hour",
    { more: notify() },
    async (project, forge, box) => {
      const { front } = forge;
      const pull = await servedPullRequest(project);
      const before = await project.tasks();
      const untilProblem = (cause) =>
        project.until(`triggers says ${cause}`, async () => cause.test((await source(box)).problem));
      const untilWell = () => project.until("the forge is ready", async () => (await source(box)).state === "ready");

      for (const [name, cause] of Object.entries({ expired: /token/, broken: /502/, notJson: /JSON/ })) {
        const fault = front.play(FAULTS[name]);
        await untilProblem(cause);
        fault.end();
        await untilWell();
      }
      for (const name of ["usedUp", "tooFast"]) {
        const from = front.requests.length;
        front.play(FAULTS[name], { times: 1 });
        await untilProblem(/rate limit/i);
        await untilWell();
        const requests = front.requests.slice(from);
        const refused = requests.findIndex(({ status }) => status === 403 || status === 429);
        expect(requests[refused + 1].at - requests[refused].at).toBeGreaterThan(1500);
      }
      front.down();
      await untilProblem(/connect|reach/i);
      await forge.comment(pull.number, "/harness Said while it was down.");
      const aboutForge = () => alerts(box).filter((alert) => JSON.stringify(alert).includes(front.host) && !alert.run);
      expect([await project.tasks(), aboutForge()]).toEqual([before, []]);

      passTime(box, "61m");
      await project.until("the outage is alerted", () => aboutForge().length > 0);
      front.up();
      await project.untilSaid(pull.number);
      expect(project.prompts()[1]).toContain("Said while it was down.");
    },
  );
}

export function turnsInAnOutage(on) {
  on(
    "an outage before, at or after a task's start alerts nobody, and one broken issue holds up no other",
    { more: notify() },
    async (project, forge, box) => {
      const { front } = forge;
      const untilProblem = (cause) =>
        project.until(`triggers says ${cause}`, async () => cause.test((await source(box)).problem));
      const outcomes = () => storedRuns(box).map(({ outcome, reason }) => reason ?? outcome);
      await project.ask("Cannot be read");
      const issue = await project.ask("Mend it");
      front.play(FAULTS.broken, { on: /\/issues\/1\// });
      await box.run(["pause", "fix"]);
      await project.serve();
      await project.untilTask({ state: "queued" });

      front.down();
      await untilProblem(/reach/);
      await box.run(["resume", "fix"]);
      await project.until("the task waits for the forge", async () => /reach/.test((await project.tasks())[0].why));
      expect(outcomes()).toEqual(["queued"]);

      // These begin between two polls.
      front.play(FAULTS.broken, { on: /\/info\/refs$/, times: 1 });
      front.play(FAULTS.broken, { on: /^POST .*\/pulls$/, times: 1 });
      front.up();
      await box.untilRun("fix", (run) => run.reason === "forge");
      passTime(box, "1m");
      await project.untilPullRequest(issue);

      expect(outcomes()).toEqual(["forge", "publish", "success"]);
      expect(alerts(box).filter(({ event }) => event === "failed")).toEqual([]);
    },
  );
}

export function publishing(on) {
  on(
    "the pull request of a branch that gained a secret is closed for that of its successor",
    { keys: 'env_file = "~/job.env"' },
    async (project, forge, box) => {
      box.write("job.env", "DEPLOY_TOKEN=s3cr3t-0123456789-abcdef\n", 0o600);
      box.write("moves/do-leak", '[ "$HARNESS_RUN_ID" != 2 ] || echo "$DEPLOY_TOKEN" >leak');
      const first = await servedPullRequest(project);
      await forge.comment(first.number, "/harness do-leak");
      expect(await project.untilSaid(first.number)).toMatch(/secret/);

      await forge.comment(first.number, "/harness Leave it out.");
      expect(await project.untilSaid(first.number, 2)).toContain(`#${first.number + 1}`);
      await project.untilTask({ waiting_for: "review", runs: [1, 2, 3] });
      await project.expectRuns(3);

      const pulls = await forge.pullRequests();
      expect(pulls.map(({ state }) => state)).toEqual(["closed", "open"]);
      expect([forge.git("log", "--all", "--", "leak"), await project.said(pulls[1].number)]).toEqual(["", []]);
    },
  );

  on(
    "publishing that is refused is named, and is tried again with no agent until there is one pull request",
    { token: "bot" },
    async (project, forge) => {
      const { front } = forge;
      const creating = { on: /^POST .*\/pulls$/ };
      const unprotect = await forge.protect("harness/*");
      const issue = await project.ask("Mend it", "do-ramble");
      await project.serve();

      expect(await project.untilSaid(issue)).toMatch(/protected branch/i);
      expect((await project.untilTask({ state: "waiting" })).why).toMatch(/protected branch/i);

      const faults = [FAULTS.forbidden, FAULTS.invalid, FAULTS.lostReply].map((fault) =>
        front.play(fault, { ...creating, times: 1 }),
      );
      await unprotect();
      const pull = await project.untilPullRequest(issue);

      expect(faults.map(({ hits }) => hits)).toEqual([1, 1, 1]);
      // The answer is longer than GitHub takes.
      expect(pull.body).toMatch(/1 2 3 4.*\$0\.25/s);

      const lost = front.play(FAULTS.lostReply, { on: /^POST .*\/comments$/, times: 1 });
      await forge.comment(pull.number, "/harness do-ramble");
      await project.untilSaid(pull.number);
      await project.untilPolled(2);

      expect([lost.hits, project.prompts().length]).toEqual([1, 2]);
      const posts = [await project.said(issue), await project.said(pull.number), await forge.pullRequests()];
      expect(posts.map(({ length }) => length)).toEqual([1, 1, 1]);
    },
  );

  on(
    "a token that may only read loses no work, which harness publish sends once it is mended",
    { token: "readOnly", remote: "ssh", source: "pull_request = true" },
    async (project, forge, box) => {
      const run = await box.json(["run", "fix"]);
      expect(run).toMatchObject({ outcome: "failed", message: expect.stringMatching(/token/) });

      project.configure({ source: "pull_request = true" });
      expect(await box.run(["publish", "1"])).toMatchObject({ code: 0 });
      await box.run(["publish", "1"]);

      expect(await forge.pullRequests()).toMatchObject([{ head: run.branch, state: "open" }]);
      expect(project.prompts()).toHaveLength(1);
    },
  );
}
