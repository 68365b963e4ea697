import { expect, test } from "bun:test";
import { ADAPTERS } from "../../src/agents/kinds.ts";
import { say, shell } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

const [TASK, MESSAGE] = ["Bump the dependency.", "Now note it in the changelog."];

/** Calls one tool for the task and one for the reply, and answers after each. */
function script(heard) {
  const isReply = heard.user.join().includes(MESSAGE);
  const hasWorked = heard.toolResults.length > (isReply ? 1 : 0);
  if (hasWorked) return say(isReply ? "Noted." : "Bumped.")(heard);
  return shell(isReply ? "echo noted >changelog" : "echo bumped >deps")(heard);
}

/** A checkout behind a bare remote that is one commit ahead of it, with other work checked out. */
async function repository(box, name) {
  const { code, stderr } = await box.exec([
    "sh",
    "-ec",
    `git config --global user.name Test; git config --global user.email test@example.com
    git init -q --bare -b main ${name}.git; git clone -q ${name}.git ${name}; cd ${name}
    git checkout -qb main; touch start; git add .; git commit -qm Start
    touch upstream; git add .; git commit -qm Upstream; git push -q origin main
    git reset -q --hard HEAD~; git update-ref refs/remotes/origin/main HEAD
    git checkout -qb wip; touch unfinished; git add .; git commit -qm Unfinished; echo dirty >start`,
  ]);
  expect({ code, stderr }).toMatchObject({ code: 0 });
}

const job = (cli) => `[harness.${cli}]
harness = "${CLIS[cli].kind}"
model = "${CLIS[cli].model}"
prompt = "${TASK}"
workdir = "~/${cli}"
auto_accept = true
worktree = true
worktree_base = "origin/main"
check = ["test", "-e", "deps"]
on_success = ["git", "push", "origin", "{{run.branch}}"]
`;
const filesOn = async (box, repo, branch) =>
  (await box.exec(["git", "-C", repo, "ls-tree", "--name-only", branch])).stdout.trim().split("\n");

test("three agents' branches start from the fetched base and are pushed, then accepted, rejected and answered", async () => {
  const clis = ["claude", "opencode", "codex"];
  await using box = await openHarness({ clis, script });
  for (const cli of clis) await repository(box, cli);
  const prices = `[budget.prices."${CLIS.codex.model}"]\ninput_per_mtok = 10\noutput_per_mtok = 50\n`;
  box.write({ [CONFIG]: prices + clis.map(job).join("") });

  for (const cli of clis) {
    const run = await box.json("run", cli);
    expect(run).toMatchObject({ outcome: "success", diffstat: "1 file changed, 1 insertion(+)" });
    expect(await filesOn(box, `${cli}.git`, run.branch)).toEqual(["deps", "start", "upstream"]);
  }
  const [first, second, third] = await box.json("review");
  expect((await box.harness("accept", `${first.id}`)).code).toBe(0);
  expect((await box.harness("reject", `${second.id}`)).code).toBe(0);
  const reply = await box.json("reply", `${third.id}`, MESSAGE);

  expect(await filesOn(box, "claude", "main")).toEqual(["deps", "start", "upstream"]);
  expect((await box.exec(["git", "-C", "claude", "status", "-sb"])).stdout).toBe("## wip\n M start\n");
  expect(await filesOn(box, "codex.git", third.branch)).toEqual(["changelog", "deps", "start", "upstream"]);
  // Two calls each, though codex reports all four.
  expect([third.cost_usd, reply.cost_usd]).toEqual([0.004, 0.004]);
  expect((await box.json("runs")).map((run) => run.review)).toEqual(["waiting", "superseded", "rejected", "accepted"]);
}, 240_000);

test.each(Object.keys(CLIS).filter((cli) => ADAPTERS[CLIS[cli].kind].resumes))(
  "a reply to %s holds the first conversation, and is charged only for the new part",
  async (cli) => {
    await using box = await openHarness({ clis: [cli], script });
    await repository(box, "job");
    box.configure(cli, { prompt: TASK, workdir: "~/job", auto_accept: true, worktree: true });
    const first = await box.json("run", "job");

    const reply = await box.json("reply", `${first.id}`, MESSAGE);

    expect(reply).toMatchObject({ outcome: "success", answer: "Noted.", message: null, branch: first.branch });
    const request = box.turns.find((heard) => heard.user.join().includes(MESSAGE));
    expect(request.user.join()).toContain(TASK);
    expect(request.toolResults).toHaveLength(1);
    expect([reply.tokens, reply.cost_usd]).toEqual([first.tokens, first.cost_usd]);
    expect(await filesOn(box, "job", first.branch)).toEqual(["changelog", "deps", "start", "unfinished"]);
  },
  180_000,
);
