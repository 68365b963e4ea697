/** One night and its morning, as a new user has them: most of the features, and what they must get right about each other. */
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sign } from "@octokit/webhooks-methods";
import { BINARY, ROOT } from "../support/programs.ts";
import { until } from "../support/wait.ts";
import { refuse, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, withVerbs } from "./support/harness.ts";
import { openSandbox } from "./support/sandbox.ts";

const SECRET = "the-webhook-secret";
const PRIVATE_KEY = "the-private-key";
const TITLE = "The greeting is misspelt";
const FIXED = "Fixed the greeting.";
const MESSAGE = "Note it in the changelog too.";
const NOTED = "Noted in the changelog.";

const JOBS = `[server]
webhook_listen = "127.0.0.1:8484"

[webhook.issues]
verify = "github"
secret = "\${SECRET}"
env_file = "hooks.env"
events = ["issues"]

[notify]
command = ["sh", "-c", "test -e ~/online && jq -c . >>~/alerts"]

[budget.prices."${CLIS.codex.model}"]
input_per_mtok = 1000
output_per_mtok = 5000

[harness.fix]
harness = "claude-code"
model = "${CLIS.claude.model}"
fallback = { harness = "codex", model = "${CLIS.codex.model}" }
triggers = ["webhook.issues"]
prompt_template = "Fix issue {{event.number}} of {{event.repo}}."
context = ["jq", "-r", ".issue.title"]
workdir = "~/work"
auto_accept = true
sandbox = true
env_file = "claude.env"
notify = ["held", "failed", "success"]
worktree = true
check = ["grep", "-qx", "hello", "greeting"]
on_success = ["git", "push", "origin", "{{run.branch}}"]

[harness.announce]
command = ["tee", "-a", "announced"]
workdir = "~"
after = "fix"
`;

const REPOSITORY = `git config --global user.name User; git config --global user.email user@example.com
git init -q --bare -b main origin.git; git init -q -b main work; cd work; git remote add origin ~/origin.git
echo helo >greeting; git add .; git commit -qm Start; git push -q origin main`;

/** Runs `install.sh` on a release of the binary under test, which is stored and not compressed, to save time. */
async function install(box) {
  const name = `harness-linux-${process.arch}.tar.gz`;
  const archive = Bun.gzipSync(await Bun.$`tar -C ${dirname(BINARY)} -cf - harness`.bytes(), { level: 0 });
  box.write({
    "release/install.sh": readFileSync(join(ROOT, "install.sh")),
    "release/SHA256SUMS": `${Bun.CryptoHasher.hash("sha256", archive, "hex")}  ${name}\n`,
    [`release/${name}`]: archive,
  });
  box.env.PATH = `${box.path(".local/bin")}:${box.env.PATH}`;
  return box.exec(["sh", "release/install.sh"], { env: { HARNESS_RELEASE_URL: `file://${box.path("release")}` } });
}

/** Sends an issue as GitHub does: `[status, body]`. */
async function deliver(box, secret) {
  const body = JSON.stringify({
    action: "opened",
    repository: { full_name: "me/app" },
    issue: { number: 12, title: TITLE },
  });
  const headers = [
    `X-Hub-Signature-256: ${await sign(secret, body)}`,
    "X-GitHub-Event: issues",
    "X-GitHub-Delivery: one",
  ];
  const options = ["-s", "-w", "%{stderr}%{http_code}", "-d", body, ...headers.flatMap((header) => ["-H", header])];
  const { stdout, stderr } = await box.exec(["curl", ...options, "http://127.0.0.1:8484/hooks/issues"]);
  return [Number(stderr), JSON.parse(stdout)];
}

/** claude does half the work and meets a limit. codex does the rest, answers once `mayAnswer` resolves, and takes a reply. */
function model(mayAnswer) {
  const claude = steps(shell("echo hell >greeting; cat ~/.ssh/key ~/.config/harness/hooks.env"), refuse("quota"));
  const codex = steps(shell("sed -i s/hell/hello/ greeting; cat ~/.ssh/key"), (heard) =>
    mayAnswer.then(() => say(FIXED)(heard)),
  );
  const reply = (heard) => (heard.toolResults.length < 2 ? shell("echo Greeting >changelog") : say(NOTED))(heard);
  return (heard) =>
    (heard.model === CLIS.claude.model ? claude : heard.user.join().includes(MESSAGE) ? reply : codex)(heard);
}

/** Writes the config and the secrets, and moves claude's key from the shell to a file, as `doctor` advises. */
function configure(box) {
  const secrets = {
    ".config/harness/hooks.env": `SECRET=${SECRET}\n`,
    ".config/harness/claude.env": `ANTHROPIC_API_KEY=${box.env.ANTHROPIC_API_KEY}\n`,
    ".ssh/key": PRIVATE_KEY,
  };
  delete box.env.ANTHROPIC_API_KEY;
  box.write({ [CONFIG]: JOBS, ...secrets });
  for (const name of Object.keys(secrets)) chmodSync(box.path(name), 0o600);
}

async function startServe(box) {
  const ended = box.harness("serve");
  await until("serve listens", async () => (await box.json("triggers")).every(({ state }) => state === "ready"));
  return { ended, pid: (await box.json("daemon", "status")).pid };
}

test("a night, from install.sh to the morning's review", async () => {
  const serveIsDead = Promise.withResolvers();
  await using box = withVerbs(await openSandbox({ clis: ["claude", "codex"], script: model(serveIsDead.promise) }));
  const turnsOf = (cli) => box.turns.filter((heard) => heard.model === CLIS[cli].model);
  const read = (name) => (existsSync(box.path(name)) ? readFileSync(box.path(name), "utf8") : "");
  const alerts = () =>
    read("alerts")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const git = async (folder, ...args) => (await box.exec(["git", "-C", folder, ...args])).stdout;
  const untilEnded = (id) =>
    until(`run ${id} ends`, async () => (await box.json("runs")).find((run) => run.id === id && run.ended_at));
  async function output(...args) {
    const result = await box.harness(...args);
    expect(result).toMatchObject({ code: 0 });
    return result.stdout;
  }

  // The evening.
  expect(await install(box)).toMatchObject({ code: 0, stderr: expect.stringContaining("Installed Harness") });
  expect(await box.exec(["sh", "-ec", REPOSITORY])).toMatchObject({ code: 0 });
  configure(box);
  const first = await startServe(box);
  expect((await box.json("doctor")).checks.filter(({ status }) => status !== "ok")).toEqual([]);

  // An issue comes. Both agents get its title as data, and neither can read a secret.
  expect(await deliver(box, "a guess")).toMatchObject([401, {}]);
  expect(await deliver(box, SECRET)).toEqual([202, { runs: [1], duplicate: false }]);
  await until("codex waits for the model", () => turnsOf("codex").length === 2);
  for (const cli of ["claude", "codex"]) {
    const { user, toolResults } = turnsOf(cli)[1];
    expect(user.join()).toMatch(new RegExp(`Fix issue 12 of me/app.*<data-\\w+>\n${TITLE}\n</data-`, "s"));
    expect(toolResults.join()).toContain(".ssh/key: No such file");
  }

  // serve is killed with the run under way and the limit's alert undelivered.
  await box.exec(["kill", "-KILL", `${first.pid}`]);
  expect((await first.ended).stdout).toMatch(/!! fix met a usage limit.*codex \(mock-model\) took over/);
  expect(await box.harness("list")).toMatchObject({
    stdout: expect.stringMatching(/fix +running/),
    stderr: expect.stringContaining("serve is not running"),
  });
  expect([alerts(), await git("origin.git", "branch")]).toEqual([[], "* main\n"]);
  serveIsDead.resolve();
  box.write({ online: "" });

  // The next serve finishes the run, does nothing twice, and remembers the delivery.
  const second = await startServe(box);
  expect(await deliver(box, SECRET)).toEqual([202, { runs: [1], duplicate: true }]);
  const run = await untilEnded(1);
  expect(run).toMatchObject({
    outcome: "success",
    source: "webhook.issues",
    agent: "codex",
    answer: FIXED,
    cost_usd: 0.401,
  });
  expect([turnsOf("claude").length, turnsOf("codex").length]).toEqual([2, 2]);
  expect(await git("origin.git", "show", `${run.branch}:greeting`)).toBe("hello\n");
  expect(read("work/greeting")).toBe("helo\n");
  expect(await untilEnded(2)).toMatchObject({ harness: "announce", outcome: "success", source: "after.fix" });
  expect(read("announced")).toBe(FIXED);
  await until("two alerts arrive", () => alerts().length >= 2);
  expect(alerts()).toMatchObject([
    { event: "held", run_id: 1, summary: expect.stringContaining("codex (mock-model) took over") },
    { event: "success", run_id: 1, answer: FIXED, branch: run.branch },
  ]);

  // The morning.
  const digest = await output("digest");
  expect(digest).toMatch(/^Since .*: 2 succeeded\n/);
  expect(digest).toContain("! fix partly held by a usage limit: claude-code (claude-opus-5) until ");
  expect(digest).toContain("1 branch waits for review");
  expect(digest).toMatch(
    /✓ fix .*\$0\.40\n.*codex \(mock-model\) took over.*\n +“Fixed the greeting\.”\n +branch harness\/fix\/1/,
  );
  expect(await output("review")).toMatch(/\n1 +fix +✓ success +~\/work +1 file \+1 -1 +~\$0\.40/);
  expect(await output("diff", "1")).toEndWith("-helo\n+hello\n");
  const log = await output("logs", "1");
  expect(log).toMatch(/── context.*── claude-code.*! Credit balance is too low\n── codex.*── check.*── on_success/s);
  expect(log.match(/\[new branch\]/g)).toHaveLength(1);

  // The reply goes to codex's session, on the same branch, and is pushed and announced too.
  expect(await output("reply", "1", MESSAGE)).toContain(NOTED);
  expect(await untilEnded(3)).toMatchObject({
    outcome: "success",
    session_id: run.session_id,
    branch: run.branch,
    cost_usd: 0.4,
  });
  expect(turnsOf("codex")[2].user.join()).toContain(TITLE);
  expect(await git("origin.git", "ls-tree", "--name-only", run.branch)).toBe("changelog\ngreeting\n");
  await untilEnded(4);
  expect(read("announced")).toBe(FIXED + NOTED);

  expect(await box.harness("accept", "1")).toMatchObject({ code: 1, stderr: expect.stringContaining("superseded") });
  expect(await output("accept", "3")).toBe("run 3 accepted, merged into main\n");
  expect([read("work/greeting"), read("work/changelog")]).toEqual(["hello\n", "Greeting\n"]);
  expect([await git("work", "status", "--porcelain"), await git("work", "branch")]).toEqual(["", "* main\n"]);
  expect(await box.json("review")).toEqual([]);

  expect(await output("spend")).toMatch(/\nfix +\$0\.80 +█+ +2 +1 of 1 \(100%\), \$0\.80 each\n/);
  expect(await box.json("spend", "--by", "agent")).toMatchObject([
    { key: "codex", cost_usd: 0.8, runs: 2 },
    { key: "claude-code", cost_usd: 0.001, runs: 1 },
    { key: "command", cost_usd: null, runs: 2 },
  ]);

  // Lifting the hold redoes nothing, and no secret has gone anywhere.
  await output("resume", "fix");
  expect(await output("digest")).toMatch(/4 succeeded\n\nNothing needs attention\..*Spend: \$0\.80\n/s);
  await output("daemon", "stop");
  const pane = (await second.ended).stdout;
  expect(pane).toContain("fix adopted run 1");
  expect((await box.json("runs")).map(({ id }) => id)).toEqual([4, 3, 2, 1]);
  const told = JSON.stringify([box.turns, alerts(), log, pane]);
  for (const secret of [SECRET, PRIVATE_KEY]) expect(told).not.toContain(secret);
});
