/** `context` and `memory` with the real CLIs. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { ANSWER, refuse, say, shell, steps } from "./mock/script.ts";
import { openHarness } from "./support/harness.ts";

const KEPT = ".local/state/harness/memory/job/current";
const IN_MEMORY = "(~/.local/state/harness/runs/*/memory/**)";

const promptOf = (heard) => heard.user.find((text) => text.includes("## Memory"));
const itemsIn = (heard) => /<(data-\w+)>\n(.*)<\/\1>/s.exec(promptOf(heard))[2];
const folderIn = (heard) => /memory folder for this run is (\S+)/.exec(promptOf(heard))[1];

test.concurrent("triage sees only what is new, costs nothing when there is nothing, and forgets a failed run", async () => {
  let ending = say(ANSWER);
  let batch = 0;
  const remember = (heard) => ({
    call: { name: "Write", args: { file_path: `${folderIn(heard)}/seen-${++batch}`, content: itemsIn(heard) } },
  });
  await using box = await openHarness({ clis: ["claude"], script: steps(remember, (heard) => ending(heard)) });
  box.configure("claude", {
    prompt: "Label these issues.",
    context: ["sh", "-c", 'cat "$HARNESS_MEMORY_DIR"/seen-* 2>/dev/null | grep -vxFf - issues || true'],
    memory: true,
    allowed_tools: ["Read", `Edit${IN_MEMORY}`, `Write${IN_MEMORY}`],
  });
  async function triage(issues) {
    box.write({ "work/issues": issues });
    box.turns.length = 0;
    return { ...(await box.json("run", "job")), saw: box.turns[0] && itemsIn(box.turns[0]) };
  }

  expect(await triage("#1\n#2\n")).toMatchObject({ outcome: "success", saw: "#1\n#2\n" });
  expect(await triage("#1\n#2\n")).toMatchObject({ reason: "no_input", cost_usd: null, saw: undefined });

  ending = refuse("400");
  expect(await triage("#1\n#2\n#3\n")).toMatchObject({ outcome: "failed", saw: "#3\n" });
  expect(box.turns.at(-1).toolResults).toEqual([expect.stringContaining("File created")]);

  ending = say(ANSWER);
  expect(await triage("#1\n#2\n#3\n#4\n")).toMatchObject({ outcome: "success", saw: "#3\n#4\n" });
  expect(await triage("#1\n#2\n#3\n#4\n")).toMatchObject({ reason: "no_input" });
});

test.concurrent.each(["claude", "codex", "opencode", "gemini", "pi", "copilot", "qwen"])(
  "with auto_accept %s can write its memory, and data cannot make it attach a file",
  async (cli) => {
    const script = steps((heard) => shell(`echo 1 > ${folderIn(heard)}/seen`)(heard), say(ANSWER));
    await using box = await openHarness({ clis: [cli], script });
    const mentions = `@key and me@key, @"key", \\@key, \\\\@key or @${box.path("work/key")}`;
    box.write({ "work/key": "PRIVATE-KEY", "work/issues": mentions });
    box.configure(cli, { prompt: "Look.", context: ["cat", "issues"], memory: true, auto_accept: true });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });

    expect(readFileSync(box.path(`${KEPT}/seen`), "utf8")).toBe("1\n");
    expect(JSON.stringify(box.turns)).not.toContain("PRIVATE-KEY");
  },
);
