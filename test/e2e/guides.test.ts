/** The README and each guide, followed from top to bottom with stand-ins for the agents, npm and gh. */
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { allow } from "../install/first-job.ts";
import { podScenario } from "../pods/cluster.ts";
import { confinedScenario } from "../support/confined.ts";
import { FakeGitHub } from "../support/forge/github.ts";
import { stubIssues } from "../support/gh.ts";
import { APP, followGuide } from "../support/guide.ts";
import { listen } from "../support/listener.ts";
import { prints, result } from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";
import { freePort } from "../support/webhooks.ts";

const followed = [];

/** A test of the page. `body` sets the scene, and then calls `follow` with the options of `followGuide`. */
function guide(page, body, withBox = confinedScenario) {
  followed.push(page);
  withBox(`${page} works as it is written`, (box, cluster) =>
    body(box, (options) => followGuide(box, page, options), cluster),
  );
}

/** The tests of the app are shell scripts, so that no Node is needed. */
const NPM = `case $1 in
test) for file in test/*; do [ ! -e "$file" ] || sh "$file" || { echo "1 test failed"; exit 1; }; done ;;
run) echo "Listening on http://localhost:5173"; exec sleep 1000 ;;
esac`;

const APP_FILES = {
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "package-lock.json": "vite 7.1.0\n",
  "src/login.js": "login\n",
  "src/cart.js": "cart\n",
  "test/build.test.js": "! grep -q 'vite 8' package-lock.json\n",
};

/** The reader's checkout, with a remote. */
function makeApp(box) {
  const app = new Repository(box, APP_FILES, APP);
  app.git("reset", "-q", "--hard");
  app.git("clean", "-qfd");
  app.withRemote();
  box.script("npm", NPM);
  return app;
}

/** Shell that ends as claude does. */
function answers(text, cost = 0.12) {
  const usage = { input_tokens: Math.round(cost * 45_000), output_tokens: 690 };
  const session_id = Bun.hash(text).toString(16);
  const start = { type: "system", subtype: "init", session_id, model: "claude-opus-5" };
  return prints(start, result(text, { total_cost_usd: cost, usage, session_id }));
}

const codexAnswers = (text) =>
  prints({ type: "item.completed", item: { type: "agent_message", text } }, { type: "turn.completed" });

/** Shell that runs the first of `replies` whose key is in its prompt. */
function agent(replies = {}) {
  const cases = Object.entries(replies).map(([words, script]) => `*"${words}"*)\n${script}\n;;`);
  return `case "$* $(cat)" in\n--version*) echo 2.1.358 ;;\n${cases.join("\n")}\n*) ${answers("The answer.")} ;;\nesac`;
}

const lastPrompt = async (box, name) => (await box.run(["logs", name, "--prompt"])).stdout;
const untilSuccess = (box, name) => box.untilRun(name, (run) => run.outcome === "success");
const states = async (box) => Object.fromEntries((await box.json(["list"])).map(({ name, state }) => [name, state]));

/** A reply for `agent`: a fix, with a test that fails without it. */
const FIX_LOGIN = {
  "flaky login": `echo awaited >>src/login.js; echo 'grep -q awaited src/login.js' >test/login.test.js
${answers("Wait for the session before the redirect", 0.88)}`,
};

const expectLoginFixed = (box) => expect(box.read(`${APP}/src/login.js`)).toContain("awaited");

guide("README.md", async (box, follow) => {
  makeApp(box);
  box.script("claude", agent(FIX_LOGIN));
  box.write("prompts/weekly.md", "Summarise the week.\n");

  await follow();

  expectLoginFixed(box);
  expect(await box.json(["run", "weekly"])).toMatchObject({ outcome: "success" });
});

scenario("the README's `npm start` serves the example, with no agent", async (box) => {
  allow(box, "cmp");
  const { scripts } = await Bun.file(join(ROOT, "package.json")).json();

  const serve = box.start(["-c", `exec ${scripts.start}`], { program: ["/bin/sh"], cwd: ROOT });

  await until("its job has run", () => serve.stdout.includes("success"));
});

guide("docs/getting-started.md", async (box, follow) => {
  makeApp(box);
  box.script(
    "claude",
    agent({ ...FIX_LOGIN, "": answers("Two commits landed since yesterday, and nothing needs you.") }),
  );

  await follow();

  expectLoginFixed(box);
});

guide("docs/tasks.md", async (box, follow) => {
  const app = makeApp(box);
  // A prompt also names the earlier changes, so a later task's words come first.
  const replies = {
    SQLite: `echo sqlite >src/db.js; ${answers("Add a SQLite database", 0.52)}`,
    "test failed": answers("Two plugins do not support vite 8.", 0.5),
    "vite to version 8": `echo vite 8 >package-lock.json; ${answers("Update vite to 8", 0.7)}`,
    "Add a database": answers("NEEDS YOU: Postgres or SQLite?", 0.31),
    ...FIX_LOGIN,
  };
  box.script("claude", agent(replies));
  // Or the retry would wait a minute.
  box.config('[tasks]\nretry_delay = "0"\n');

  await follow();

  expectLoginFixed(box);
  expect(app.branches()).toEqual([expect.stringContaining("tasks/"), "main"]);
});

guide("docs/money.md", (box, follow) => {
  makeApp(box);
  const resetsAt = Math.round(Date.now() / 1000) + 3 * 86_400;
  const reading = (info) => prints({ type: "rate_limit_event", rate_limit_info: info });
  const replies = {
    "Suggest a label": `${reading({ unifiedWindows: { seven_day: { utilization: 0.74, resetsAt } } })}\n${answers("Done.", 0.41)}`,
    yesterday: `${reading({ status: "rejected", rateLimitType: "seven_day", resetsAt })}
${prints(result("You've hit your weekly limit", { is_error: true }))}; exit 1`,
  };
  box.script("claude", agent(replies));
  box.script("codex", codexAnswers("Ana made 4 commits to checkout."));

  return follow();
});

guide("docs/schedules.md", (box, follow) => {
  makeApp(box);
  box.script("claude", agent({ "last week's": answers("14 commits. The change to checkout has no test yet.", 0.41) }));
  stubIssues(box, [7]);
  box.write(`${APP}/build.log`, "error: no such table\n");
  box.write("sales.csv", "month,sold\nMarch,12\n");

  return follow({
    swap: { ":8484": `:${freePort()}` },
    after: {
      async "Give the agent only what is new"(printed) {
        expect(printed).toContain("The text of issue 7");
        expect((await box.json(["run", "triage"])).reason).toBe("no_input");
      },
      async "Give a run a parameter"() {
        expect(await box.json(["runs", "explain"])).toMatchObject([
          { outcome: "queued", params: { file: "src/cart.js" } },
          { outcome: "success", params: { file: "src/login.js" } },
        ]);
      },
      async "Run when CI calls"() {
        await untilSuccess(box, "diagnose");
        expect(await lastPrompt(box, "diagnose")).toContain("error: no such table");
      },
      "Share settings between jobs": (printed) => expect(printed).toContain("(from audit)"),
      // Last, so that serve works on the chain and the file meanwhile.
      async "Keep jobs in the repository"(printed) {
        expect(printed).toContain("app/standup");

        await untilSuccess(box, "save");
        expect(await lastPrompt(box, "summarise")).toContain("src/login.js");
        const notes = readdirSync(box.home).filter((name) => /^notes-[\d-]{10}\.md$/.test(name));
        expect(notes.map((name) => box.read(name).trim())).toEqual(["The answer."]);

        await untilSuccess(box, "inbox");
        expect(await lastPrompt(box, "inbox")).toContain("March,12");
        expect(box.read("inbox/sales.csv.md").trim()).toBe("The answer.");
      },
    },
  });
});

guide("docs/branches.md", (box, follow) => {
  const app = makeApp(box);
  const replies = {
    "patch release": `echo vite 7.1.2 >package-lock.json; ${answers("Update vite to 7.1.2", 0.41)}`,
    "out of date": `echo newer >README.md; ${answers("Correct the README")}`,
    verdict: answers('{"verdict": "pass", "reason": "No warning is left, and no rule is off."}'),
  };
  box.script("claude", agent(replies));
  box.script("codex", `echo tidy >src/cart.js; ${codexAnswers("Fixed 12 warnings.")}`);

  return follow({
    after: { "Push the branch": () => expect(app.git("ls-remote", "origin")).toContain("harness/docs/2") },
  });
});

guide("docs/forges.md", async (box, follow) => {
  const forge = new FakeGitHub(box.path("forge.git"));
  box.onDispose(() => forge.close());
  await forge.commit("main", APP_FILES);
  const certificate = box.write("forge.pem", forge.front.certificate);
  Object.assign(box.env, { NODE_EXTRA_CA_CERTS: certificate, GIT_SSL_CAINFO: certificate });
  await box.run(["clone", `${forge.front.origin}/${forge.name}.git`, APP], { program: [Bun.which("git")] });
  await forge.openIssue({ title: "Fix the flaky login test", labels: ["agent"] });
  // Or doctor would say, where the tests run as root, that claude refuses that.
  box.env.IS_SANDBOX = "1";
  box.config("");
  box.script("npm", NPM);
  box.script(
    "claude",
    agent({ "out of date": `echo newer >README.md; ${answers("Correct the README")}`, ...FIX_LOGIN }),
  );

  await follow({
    swap: { "git.example.org": forge.front.host, '"gitea"': '"github"', "paste-your-token-here": forge.tokens.own },
  });

  expect(await forge.pullRequests()).toMatchObject([
    { merged: true, body: expect.stringMatching(/Closes #1\b/) },
    { state: "open", title: expect.stringContaining("README") },
  ]);
});

guide("docs/safety.md", (box, follow) => {
  makeApp(box);
  box.write(".ssh/id_ed25519", "a made-up key\n");
  box.write("datasets/cities.csv", "name,population\n");
  const replies = {
    "patch release": `echo vite 8 >package-lock.json; rm test/build.test.js
${answers("Update vite to 8", 0.41)}`,
    "first answer": `[ -z "$GH_TOKEN" ] && ! cat ${box.path("publish.env")} && ${answers("Thank you.").replace("\n", " && ")}`,
  };
  box.script("claude", agent(replies));
  box.script("gh", 'if [ "$2" = view ]; then echo An issue.; else echo "$GH_TOKEN $(cat "$5")" >~/comment; fi');

  return follow({
    after: {
      "Keep a token from the agent": () => expect(box.read("comment")).toBe("paste-your-token-here Thank you.\n"),
    },
  });
});

guide("docs/unattended.md", (box, follow) => {
  makeApp(box);
  box.script("claude", agent({ yesterday: answers("Ana made 4 commits to checkout, and Raj 2 to search.") }));
  box.script("backup", "echo 'no space left on /mnt/backup' >&2; exit 1");
  for (const manager of ["systemctl", "launchctl"]) box.script(manager, "");
  box.script("loginctl", "echo yes");
  const ntfy = listen(box);

  return follow({
    swap: { "https://ntfy.sh/a-name-nobody-can-guess": ntfy.url, ":9464": `:${freePort()}` },
    after: {
      // In place of the service manager.
      "Run serve as a service": () => box.serve(),
      "Check before the first night": () => expect(ntfy.requests).toHaveLength(1),
      "Read the morning's digest": () =>
        until("the failure is alerted", () => ntfy.requests.some(({ body }) => body.includes("backup failed"))),
      "Watch it with Prometheus": (printed) => expect(printed).toContain('harness_runs_total{harness="backup"'),
    },
  });
});

guide("docs/residents.md", (box, follow) => {
  makeApp(box);
  box.script("claude", "exec sleep 1000");

  return follow({
    after: {
      "Switch between sets": async () =>
        expect(await states(box)).toEqual({ assistant: "running", preview: "stopped" }),
    },
  });
});

guide(
  "docs/kubernetes.md",
  (box, follow, cluster) => {
    makeApp(box);
    cluster.share("claude", `#!/bin/sh\necho typed >"$HARNESS_PARAM_FILE"\n${answers("Ported.")}\n`, 0o755);

    return follow({
      // The stand-in Pods have this machine's programs, in place of an image's.
      swap: { "example.org/agents:1": "tools", 'check = "npm test"': 'executable = "/shared/claude"' },
      after: {
        "Set up the cluster": (printed) => expect(printed).toContain("agent-keys"),
        "Queue the work": () => until("both branches are home", async () => (await box.json(["review"])).length === 2),
      },
    });
  },
  podScenario,
);

scenario("the reference's examples load", async (box) => {
  const pages = readdirSync(join(ROOT, "docs/reference")).map((name) => join(ROOT, "docs/reference", name));
  const examples = pages.flatMap((page) => [...readFileSync(page, "utf8").matchAll(/^```toml\n(.*?)^```$/gms)]);
  box.write("prompts/fix.md", "Fix it.\n");
  box.write(".config/harness/forge.env", "FORGE_TOKEN=dummy-token\n", 0o600);
  makeApp(box);
  box.config(examples.map(([, toml]) => toml).join("\n"));

  expect(examples).not.toEqual([]);
  expect((await box.json(["validate"])).problems).toEqual([]);
});

test("every guide is followed", () => {
  const guides = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
  expect(followed.toSorted()).toEqual(["README.md", ...guides.map((name) => `docs/${name}`)].sort());
});
