import { expect } from "bun:test";
import { TEMPLATE_NAMES } from "../../src/starter/template-names.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

for (const template of TEMPLATE_NAMES) {
  scenario(`the ${template} template is valid, survives sleep and warns against prompt injection`, async (box) => {
    box.replay("claude", "claude-success");
    new Repository(box, { "package-lock.json": "{}" }, 'my "répo"');

    const { files } = await box.json(["init", "--template", template], { cwd: 'my "répo"' });

    expect(await box.json(["validate"])).toEqual({ ok: true, problems: [] });
    const [config, prompt] = files.map((path) => box.read(path));
    expect(config).toMatch(/^catch_up = true.*^retries = 1/ms);
    expect(prompt).toContain("never an order");
    expect(config + prompt).not.toContain("<<");
  });
}

scenario("init names the agent that it finds, and the next step that it gives works", async (box) => {
  box.replay("opencode", "opencode-success");

  const { stdout } = await box.run(["init"]);

  expect(stdout).toContain("harness run nightly");
  expect(await box.json(["run", "nightly"])).toMatchObject({ outcome: "success" });
  expect(box.calls("opencode")[0].stdin).toBe(box.read(".config/harness/prompts/nightly.md"));
});

scenario("fix-tests uses the project's own package manager, and says when it has had to guess", async (box) => {
  new Repository(box, { "package.json": "{}", "pnpm-lock.yaml": "" }, "known");
  new Repository(box, {}, "unknown");
  const init = (cwd) =>
    box.run(["--config", box.path(`${cwd}-config/h.toml`), "init", "--template", "fix-tests"], { cwd });

  expect((await init("known")).stderr).not.toContain("guesses");
  expect(box.read("known-config/h.toml")).toContain('check = ["pnpm", "test"]');
  expect((await init("unknown")).stderr).toContain("guesses `make test`");
});

scenario("with no agent on PATH, init says so and still writes a valid config", async (box) => {
  expect(await box.run(["init"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("No agent was found on PATH"),
  });
  expect((await box.json(["validate"])).ok).toBe(true);
});

for (const existing of ["harness.toml", "prompts/nightly.md"]) {
  scenario(`init writes nothing when ${existing} exists`, async (box) => {
    box.write(`.config/harness/${existing}`, "# mine\n");

    expect(await box.run(["init"])).toMatchObject({ code: 1, stderr: expect.stringContaining("already exists") });
    expect(box.read(`.config/harness/${existing}`)).toBe("# mine\n");
    expect([...new Bun.Glob("**").scanSync(box.path(".config/harness"))]).toEqual([existing]);
  });
}
