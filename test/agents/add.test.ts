import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { say, shell, steps } from "./mock/script.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

const TASK = "Mend the greeting";

test.each(["claude", "codex"])(
  "with no config, %s takes `add --now` through diff to accept, confined",
  async (cli) => {
    const script = steps(shell("echo hello >greeting; cat ~/diary"), say("It says hello now."));
    await using box = await openHarness({ clis: [cli], script });
    box.write({
      diary: "for my eyes only\n",
      "app/greeting": "helo\n",
      "app/package.json": JSON.stringify({ name: "app", scripts: { test: "grep -qx hello greeting" } }),
      "app/.gitignore": "node_modules/\npackage-lock.json\n",
      ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
    });
    const inApp = (...argv) => box.exec(argv, { cwd: "app" });
    await inApp("sh", "-ec", "git init -q -b main; git add .; git commit -qm Start");

    const added = await inApp("harness", "add", TASK, "--now");

    expect(added).toMatchObject({ code: 0, stderr: expect.stringContaining("check: npm test (guessed) · confined") });
    expect(box.turns[0].user.join()).toContain(TASK);
    expect(box.turns.at(-1).toolResults.join()).toContain("diary: No such file");
    expect((await inApp("harness", "diff", "1")).stdout).toContain("-helo\n+hello\n");
    expect(await inApp("harness", "accept", "1")).toMatchObject({ code: 0 });
    expect(readFileSync(box.path("app/greeting"), "utf8")).toBe("hello\n");
    expect((await inApp("git", "log", "-1", "--format=%s")).stdout).toBe(`${TASK}\n`);
    expect([await box.json("tasks"), existsSync(box.path(CONFIG))]).toEqual([[], false]);
  },
  180_000,
);
