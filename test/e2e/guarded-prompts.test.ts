import { expect } from "bun:test";
import { ADAPTERS } from "../../src/agents/kinds.ts";
import RELEASED_CALLS from "../fixtures/plain-jobs.json";
import { prints, result } from "../support/night.ts";
import { plainCalls, withSideChannels } from "../support/plain-jobs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";

scenario("a plain job has the released argv, stdin, variables and folder", async (box) => {
  expect(await plainCalls(box)).toEqual(withSideChannels(RELEASED_CALLS));
});

scenario("every CLI gets a prompt with context on stdin, and none of it in argv", async (box) => {
  const tables = Object.keys(ADAPTERS).map((harness) => [
    harness,
    { harness, prompt: "Sort it.", context: "echo private" },
  ]);
  box.config(harnesses(Object.fromEntries(tables)));

  for (const [kind, { executable }] of Object.entries(ADAPTERS)) {
    box.stub(executable, "");
    await box.run(["run", kind]);
    const [{ argv, stdin }] = box.calls(executable);
    expect(stdin, kind).toMatch(/^Sort it\..*private/ms);
    expect(argv.join(" "), kind).not.toMatch(/Sort it|private/);
  }
});

scenario("a guarded job's own words stay in argv, and prompt_delivery is obeyed", async (box) => {
  new Repository(box);
  box.stub("claude", prints(result("Done.", { session_id: "s" })));
  const runWith = (keys) => {
    box.config(job({ prompt: "Mend it.", workdir: "~/repo", worktree: true, ...keys }));
    return box.run(["run", "job"]);
  };

  await runWith({});
  await box.run(["reply", "1", "Once more."]);
  await runWith({ memory: true });
  await runWith({ memory: true, prompt_delivery: "argv" });

  const [own, reply, added, demanded] = box.calls("claude");
  expect([own.argv.at(-1), reply.argv.at(-1)]).toEqual(["Mend it.", "Once more."]);
  expect(added.stdin).toContain("## Memory");
  expect(demanded.argv.at(-1)).toContain("## Memory");
  expect([own.stdin, reply.stdin, demanded.stdin]).toEqual(["", "", ""]);
});

scenario("a file's name in a prompt cannot attach another file", async (box) => {
  box.write("inbox/.keep", "");
  box.stub("claude", prints(result("Done.")));
  box.replay("codex", "codex-success");
  const keys = { prompt_template: "By @rules.md, sort {{event.path}}", watch: "~/inbox/*.csv" };
  box.config(harnesses({ job: { harness: "claude-code", ...keys }, other: { harness: "codex", ...keys } }));
  await box.serve();

  box.write("inbox/a @secret.txt b.csv", "1");
  for (const name of ["job", "other"]) await box.untilRun(name);

  expect(box.calls("claude")[0].stdin).toBe(
    `By @rules.md, sort ${box.home}/inbox/a \\@secret.txt b.csv

Above, a backslash before an at sign is not part of the name or value that it stands in.
`,
  );
  expect(box.calls("codex")[0].stdin).toBe(`By @rules.md, sort ${box.home}/inbox/a @secret.txt b.csv`);
});

scenario("a CLI with no system prompt gets system_prompt_file above its prompt", async (box) => {
  box.write("rules.md", "Never push.\n");
  const keys = { prompt: "Mend it.", system_prompt_file: "~/rules.md" };
  const kinds = ["gemini", "crush", "copilot"];
  const tables = Object.fromEntries(kinds.map((harness) => [harness, { harness, ...keys }]));
  box.config(harnesses({ ...tables, tool: { command: ["tool"], ...keys } }));

  for (const name of [...kinds, "tool"]) {
    box.stub(name, "");
    await box.run(["run", name]);
    const [{ argv, stdin }] = box.calls(name);
    expect(stdin || argv.at(-1), name).toBe("Never push.\n\nMend it.");
    expect((await box.run(["logs", name, "--prompt"])).stdout.trim()).toBe("Never push.\n\nMend it.");
  }
  expect((await box.run(["validate"])).stderr).not.toContain("system_prompt_file");
});

scenario("a fallback that has a system prompt gets system_prompt_file there alone", async (box) => {
  box.write("rules.md", "Never push.");
  box.replay("gemini", "gemini-401", 41);
  box.replay("claude", "claude-success");
  box.config(
    job({
      harness: "gemini",
      prompt: "Mend it.",
      system_prompt_file: "~/rules.md",
      fallback: { harness: "claude-code" },
    }),
  );

  await box.run(["run", "job"]);

  const [{ argv }] = box.calls("claude");
  expect([argv[argv.indexOf("--append-system-prompt") + 1], argv.at(-1)]).toEqual(["Never push.", "Mend it."]);
});
