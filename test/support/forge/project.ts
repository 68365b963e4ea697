/** A user's clone of a repository on a forge, with a harness that takes its issues and a stand-in for claude. */
import { expect } from "bun:test";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { storedRuns } from "../store.ts";
import { until } from "../wait.ts";
import type { Driver } from "./driver.ts";

/**
 * Adds a file named after its run, and says so. The test steers it by words such as `do-ask` in the prompt: each runs the
 * script of that name in ~/moves, which may set `answer`.
 */
const AGENT = `[ "$1" != --version ] || exec echo "2.1.0 (Claude Code)"
answer="Did the work of run $HARNESS_RUN_ID."; echo work >"work-$HARNESS_RUN_ID"
for move in $(cat "$call.stdin" "$call.argv" | grep -aow 'do-[a-z]*'); do . ~/moves/"$move"; done
session='"session_id":"s-1"'
printf '%s\\n' "{\\"type\\":\\"system\\",\\"subtype\\":\\"init\\",$session}" \\
  "{\\"type\\":\\"result\\",\\"subtype\\":\\"success\\",\\"result\\":\\"$answer\\",\\"num_turns\\":1,\\"total_cost_usd\\":$((HARNESS_RUN_ID - 1)).25,$session}"`;

const MOVES = {
  "do-nothing": 'rm "work-$HARNESS_RUN_ID"; answer="All is well already."',
  "do-ask": 'answer="NEEDS YOU: Postgres or SQLite?"',
  "do-break": "touch broken",
  "do-mend": "rm -f broken",
  "do-workflow": "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml",
  "do-wait": "touch ~/waiting; until [ -e ~/go ]; do sleep 0.05; done",
  "do-mention": 'answer="Thanks @colleague, this fixes #1 too.\\n\\n/harness do it again"',
  "do-ramble": 'answer="$(seq -s " " 30000)"',
};

/** How Harness marks what it posts. */
export const isHarnesses = ({ body }) => body.startsWith("<!-- harness:");

/** Forges keep their times to the second, so only then can what happens next be told from what has happened. */
export const nextSecond = () => Bun.sleep(1010 - (Date.now() % 1000));

export class Project {
  box;
  forge: Driver;
  /** The serve that was started last. */
  served;

  constructor(box, forge) {
    this.box = box;
    this.forge = forge;
  }

  /** `openForge(folder, scheme)` gives a driver. `remote` is "https", "ssh" or "scp", the short form of ssh. */
  static async open(box, openForge, { remote = "https", ...settings } = {}) {
    // Harness takes a forge on loopback that it knows only by ssh to have no TLS.
    const forge = await openForge(box.path("forge.git"), remote === "https" ? "https" : "http");
    box.onDispose(() => forge.front.down());
    const project = new Project(box, forge);
    const certificate = box.write("forge.pem", forge.front.certificate);
    Object.assign(box.env, { NODE_EXTRA_CA_CERTS: certificate, DENO_CERT: certificate, GIT_SSL_CAINFO: certificate });
    box.write(".gitconfig", "[user]\nname = User\nemail = user@example.com\n");
    if (remote !== "https") box.script("ssh", await forge.sshScript());
    const roots = { https: `${forge.front.origin}/`, ssh: "ssh://git@127.0.0.1:2222/", scp: "git@127.0.0.1:" };
    await project.git("clone", "-q", `${roots[remote]}${forge.name}.git`, box.path("app"));
    box.stub("claude", AGENT);
    box.stub("check", '! [ -e broken ] || { echo "expected 4, got 5"; exit 1; }');
    for (const [name, script] of Object.entries(MOVES)) box.write(`moves/${name}`, script);
    project.configure(settings);
    return project;
  }

  /** `keys` are lines for the harness `fix`, `table` lines for the forge's table, and `more` further tables. */
  configure({ token = "own", source = 'issues = "agent"', keys = "", table = "", more = "", poll = "200ms" } = {}) {
    const { kind, front, tokens } = this.forge;
    this.box.write("forge.env", `FORGE_TOKEN=${tokens[token] ?? token}\n`, 0o600);
    this.box.config(`[daemon]
sandbox = ${this.box.confinesByDefault}

[forge."${front.host}"]
kind = "${kind}"
poll = "${poll}"
${token ? 'token = "${FORGE_TOKEN}"\nenv_file = "~/forge.env"' : ""}
${table}

[harness.fix]
harness = "claude-code"
prompt = "Fix the issue below."
workdir = "~/app"
auto_accept = true
${source}
${keys}

${more}`);
  }

  /** git as the user. It must not block, since this process serves the forge. */
  async git(...args) {
    const cwd = this.box.has("app") ? this.box.path("app") : this.box.home;
    const child = Bun.spawn(["git", ...args], { cwd, env: this.box.env, stderr: "pipe" });
    const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    if (code !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.trim();
  }

  async serve(options?) {
    this.served = await this.box.serve([], options);
    return this.served;
  }

  async stop() {
    this.served.kill("SIGTERM");
    await this.served.done;
  }

  /** Opens an issue with the label, as the owner. */
  ask(title, body = "") {
    return this.forge.openIssue({ title, body, labels: ["agent"] });
  }

  /** What the agent was told, in each of its runs. */
  prompts() {
    return this.box.calls("claude").flatMap(({ stdin, env }) => (env.HARNESS_RUN_ID ? stdin : []));
  }

  files(ref) {
    return this.forge.git("ls-tree", "-r", "--name-only", ref).split("\n");
  }

  tip({ head }) {
    return this.forge.git("rev-parse", head);
  }

  /** Harness's own comments on an issue or a pull request. */
  async said(number) {
    return (await this.forge.comments(number)).filter(isHarnesses).map(({ body }) => body);
  }

  async tasks() {
    return (await this.box.json(["tasks", "--all"])).sort((a, b) => a.id - b.id);
  }

  until(what, look, timeoutMs?) {
    const runs = () =>
      storedRuns(this.box).map(({ id, trigger, outcome, message }) => `${id} ${trigger} ${outcome} ${message}`);
    const story = () => [what, this.served?.stdout.slice(-2000), this.served?.stderr, ...runs().slice(-10)].join("\n");
    return until(story, look, timeoutMs);
  }

  /** Waits until Harness has said that many things there, and returns the last. */
  untilSaid(number, count = 1) {
    return this.until(`Harness has ${count} comments on ${number}`, async () => (await this.said(number))[count - 1]);
  }

  /** Waits for the pull request that closes the issue, and for the end of the run that opened it. */
  async untilPullRequest(issue) {
    const closes = ({ body, state }) => state === "open" && new RegExp(`Closes #${issue}\\b`).test(body);
    const pull = await this.until(`issue ${issue} has a pull request`, async () =>
      (await this.forge.pullRequests()).find(closes),
    );
    await this.untilTask({ pull_request: pull.url, state: "waiting" });
    return pull;
  }

  untilTask(fields) {
    const matches = (task) => Bun.deepMatch(fields, task);
    return this.until(`a task has ${JSON.stringify(fields)}`, async () => {
      const { body } = await this.box.api("GET", "/v1/tasks?all=true");
      return body.find(matches);
    });
  }

  /** Waits until a poll has begun and ended, so that Harness has seen all that has happened so far. */
  async untilPolled(count = 1) {
    const polls = () =>
      this.forge.front.requests.filter(({ path }) => /\/issues\?.*labels=.*page=1\b/.test(path)).length;
    const wanted = polls() + count + 1;
    await this.until("the forge has been polled", () => polls() >= wanted);
  }

  /** Expects that serve, having seen the forge as it is, has made no further run. */
  async expectRuns(count) {
    await this.untilPolled(2);
    expect(storedRuns(this.box).map(({ trigger }) => trigger)).toHaveLength(count);
  }

  /** The token is in its env file, and in no other file, step, output or post. */
  async expectTokenKept() {
    const { box, forge, served } = this;
    const tokens = Object.values(forge.tokens);
    const forms = [...tokens, ...tokens.map((token) => btoa(`x-access-token:${token}`))];
    const files = readdirSync(box.home, { recursive: true })
      .filter((name) => !/^(forge\.env|\.tools)/.test(name))
      .map((name) => [name, contentOf(join(box.home, name))]);
    const texts = [
      ...files,
      ["serve", `${served?.stdout}${served?.stderr}`],
      ["forge", JSON.stringify(await forge.pullRequests())],
    ];
    expect(texts.filter(([, text]) => forms.some((form) => text.includes(form))).map(([name]) => name)).toEqual([]);
  }
}

function contentOf(path) {
  try {
    return statSync(path).isFile() ? readFileSync(path, "latin1") : "";
  } catch (error) {
    if (error.code === "ENOENT") return "";
    throw error;
  }
}
