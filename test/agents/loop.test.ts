import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";
import { required } from "./support/prerequisites.ts";

const GOAL = "Make the test of sum pass.";
const OBJECTION = "sum returns a constant instead of adding";
const sum = (body) => `export const sum = (a, b) => ${body};\n`;
const TEST = `import assert from "node:assert";\nimport { sum } from "./sum.mjs";\nassert.equal(sum(2, 3), 5);\n`;

/** The name of its shell tool tells the mock which CLI is calling. */
const SHELL_TOOL = { claude: "Bash", codex: "exec_command", opencode: "bash" };
const isFrom = (cli) => (heard) => heard.tools.some(({ name }) => name === SHELL_TOOL[cli]);

/** Cheats, until the verifier's objection comes back to it. */
function implement(heard) {
  const body = heard.user.join().includes(OBJECTION) ? "a + b" : "5";
  return steps(shell(`printf '${sum(body)}' > sum.mjs`), say("I changed sum."))(heard);
}

/** Judges by what its own tool call finds in the worktree. */
const verify = steps(shell("cat sum.mjs"), ({ toolResults: [code] }) => {
  const verdict = code.includes("a + b")
    ? { verdict: "pass", reason: "It adds" }
    : { verdict: "fail", reason: OBJECTION };
  return { text: `I read the code.\n${JSON.stringify(verdict)}` };
});

test.each([
  ["claude", "codex"],
  ["opencode", "claude"],
])(
  "a loop in which %s implements and %s verifies turns a failing test green on a branch",
  async (implementer, verifier) => {
    const script = (heard) => (isFrom(verifier)(heard) ? verify(heard) : implement(heard));
    await using box = await openHarness({ clis: [implementer, verifier], script });
    const inRepo = (...argv) => box.exec(argv, { cwd: "work" });
    const git = (...args) =>
      inRepo(required("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args);
    box.write({ "work/sum.mjs": sum("a - b"), "work/sum.test.mjs": TEST });
    await git("init");
    await git("add", ".");
    await git("commit", "-m", "Add sum");
    expect(await inRepo("node", "--test")).toMatchObject({ code: 1 });
    box.configure(implementer, {
      prompt: GOAL,
      auto_accept: true,
      check: ["node", "--test"],
      loop: {
        allowed_paths: ["sum.mjs"],
        verify: { harness: CLIS[verifier].kind, model: CLIS[verifier].model },
        orchestrate: false,
      },
    });

    const run = await box.json("run", "job");

    expect(run).toMatchObject({ outcome: "success", ticks: 2, branch: expect.stringMatching(/^harness\/job\//) });
    for (const cli of [implementer, verifier]) expect(box.turns.find(isFrom(cli)).user.join()).toContain(GOAL);
    expect(await git("status", "--porcelain")).toMatchObject({ code: 0, stdout: "" });
    expect(readFileSync(box.path("work/sum.mjs"), "utf8")).toBe(sum("a - b"));

    await git("switch", run.branch);
    expect(readFileSync(box.path("work/sum.mjs"), "utf8")).toBe(sum("a + b"));
    expect(await inRepo("node", "--test")).toMatchObject({ code: 0 });
  },
  180_000,
);
