import { expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { cleanRepository } from "../support/backlog.ts";
import { CAN_CONFINE } from "../support/confined.ts";
import { prints, result } from "../support/night.ts";

/** Adds programs of this machine to the sandbox's PATH. */
export function allow(box, ...names) {
  for (const name of names) if (!box.has(`.tools/${name}`)) symlinkSync(Bun.which(name), box.path(`.tools/${name}`));
}

/** A folder whose files would change the config, run code or swap a module, if Bun were to read them. */
function hostileFolder(box) {
  box.write("hostile/.env", "HARNESS_CONFIG=/no/such/file\nFROM_DOTENV=1\n");
  box.write("hostile/bunfig.toml", 'preload = ["./preload.ts"]\n');
  box.write("hostile/preload.ts", `require("node:fs").writeFileSync("${box.path("preloaded")}", "");`);
  const paths = { commander: ["./preload.ts"], croner: ["./preload.ts"] };
  box.write("hostile/tsconfig.json", JSON.stringify({ compilerOptions: { baseUrl: ".", paths } }));
  return "hostile";
}

/** What a new user does with the installed `harness`, on a PATH with no runtime and in a folder that Bun must not read. */
export async function expectFirstJobToRun(box, harness) {
  for (const runtime of ["node", "bun", "deno"]) expect(Bun.which(runtime, { PATH: box.env.PATH })).toBeNull();
  const options = { program: [harness], cwd: hostileFolder(box) };
  box.replay("claude", "claude-success");

  expect(await box.run(["init"], options)).toMatchObject({ code: 0 });
  box.config(box.read(box.configPath).replace(/^schedule = "[^"]*"/m, 'schedule = "@every 1s"'));
  expect(await box.run(["validate"], options)).toMatchObject({ code: 0 });
  const serve = await box.serve([], options);

  const run = await box.untilRun("nightly", (each) => each.outcome === "success");
  expect(run).toMatchObject({ trigger: "schedule", answer: "MOCK_FINAL_ANSWER" });
  const [call] = box.calls("claude");
  expect(call.argv.at(-1).trim()).toBe(box.read(".config/harness/prompts/nightly.md").trim());
  expect(call.env.FROM_DOTENV).toBeUndefined();
  expect(box.has("preloaded")).toBe(false);
  return serve;
}

/** Takes a task from `add` to `accept`. It is confined, which needs the programs that are packed with the sandbox's library. */
export async function expectFirstTaskToLand(box, harness) {
  if (CAN_CONFINE) allow(box, "bwrap", "socat", "which");
  const options = { program: [harness], cwd: cleanRepository(box).path };
  box.config("[daemon]\nsandbox = true\n");
  box.script("claude", `echo fixed >src/app.txt\n${prints(result("I mended it."))}`);

  const flags = CAN_CONFINE ? [] : ["--no-sandbox"];
  const added = await box.run(["add", "--now", ...flags, "Fix the app"], options);
  expect(added).toMatchObject({ code: 0, stderr: expect.stringContaining(CAN_CONFINE ? "· confined" : "") });
  const [task] = (await box.json(["tasks"], options)).filter(({ title }) => title === "Fix the app");
  expect(await box.run(["accept", String(task.id)], options)).toMatchObject({ code: 0 });
  expect(box.read("repo/src/app.txt")).toBe("fixed\n");
}
