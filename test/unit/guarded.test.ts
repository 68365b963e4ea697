import { expect, test } from "bun:test";
import { loader, oneShot } from "../support/config.ts";
import { harnesses, table } from "../support/toml.ts";

const { box, load, loadClean, expectOnly } = loader();
box.write("hook.env", "TOKEN=0123456789abcdef0123456789abcdef\n", 0o600);
const AROUND =
  harnesses({ first: { command: ["tool"] } }) +
  table("server", { webhook_listen: "127.0.0.1:8484" }) +
  table("webhook.ci", { verify: "bearer", secret: `\${TOKEN}`, env_file: "hook.env" }) +
  table("runner.k", { image: "image" });
const OFF = table("daemon", { sandbox: false });

function lineOf(keys, more = "") {
  const { guarded, sandbox, hasOwnFolder, error } = load(oneShot(keys) + AROUND + more).harnesses[0];
  expect(error).toBeNull();
  const confinement = sandbox ? (sandbox.byDefault ? "confined by default" : "confined") : "unconfined";
  return [guarded ? "guarded" : "plain", confinement, ...(hasOwnFolder ? ["own folder"] : [])].join(", ");
}

test.each([
  [{}, "plain, unconfined"],
  [{ params: { a: "b" }, memory: true, check: ["true"], schedule: "@daily" }, "plain, unconfined"],
  [{ sandbox: true }, "plain, confined"],
  [{ command: ["claude"], worktree: true, context: ["date"] }, "plain, unconfined"],
  [{ worktree: true }, "guarded, confined by default"],
  [{ loop: { max_ticks: 1 } }, "guarded, confined by default"],
  [{ context: ["date"], workdir: "." }, "guarded, confined by default"],
  [{ context: ["date"] }, "guarded, confined by default, own folder"],
  [{ after: "first" }, "guarded, confined by default, own folder"],
  [{ watch: "*.csv" }, "guarded, confined by default, own folder"],
  [{ triggers: ["webhook.ci"] }, "guarded, confined by default, own folder"],
  [{ command: ["tool"], loop: { verify: { harness: "codex" } } }, "guarded, confined by default"],
  [{ worktree: true, fallback: { command: ["tool"] } }, "guarded, confined by default"],
  [{ worktree: true, sandbox: { domains: ["example.org"] } }, "guarded, confined"],
  [{ context: ["date"], sandbox: false }, "guarded, unconfined, own folder"],
  [{ context: ["date"], runs_on: "k" }, "guarded, unconfined"],
])("%j is %s", (keys, line) => {
  expect(lineOf(keys)).toBe(line);
});

test("[daemon] sandbox = false turns off the default, and leaves a sandbox that was asked for", () => {
  expect(lineOf({ worktree: true }, OFF)).toBe("guarded, unconfined");
  expect(lineOf({ worktree: true, sandbox: true }, OFF)).toBe("guarded, confined");
});

test("a preset's sandbox = false counts as the harness's own", () => {
  expect(lineOf({ worktree: true, extends: "free" }, table("preset.free", { sandbox: false }))).toBe(
    "guarded, unconfined",
  );
});

test("a guarded job whose workdir holds the home folder is refused, with both ways out", () => {
  expectOnly(
    "error",
    oneShot({ context: ["date"], workdir: "~" }),
    "folder, or turn off the default with sandbox = false",
  );
  loadClean(oneShot({ context: ["date"], workdir: "~", sandbox: false }));
});

test("auto_accept with no workdir draws no warning where the agent has a folder of its own", () => {
  loadClean(oneShot({ context: ["date"], auto_accept: true }));
});

test("a watch draws a warning when its agent gets neither the file nor its path", () => {
  const watching = (keys) => oneShot({ watch: "*.csv", ...keys });
  box.write("blind.md", "Summarise the new file.");
  box.write("told.md", "Summarise the file that $HARNESS_EVENT_FILE names.");

  expectOnly("warning", watching({}), "neither the file that fired it nor its path");
  expectOnly("warning", watching({ prompt: undefined, prompt_file: "blind.md" }), "neither the file");
  expectOnly("warning", watching({ prompt: undefined, prompt_template: "It is {{run.date}}." }), "neither the file");
  loadClean(watching({ context: ["cat"] }));
  loadClean(watching({ prompt: undefined, prompt_file: "told.md" }));
  loadClean(watching({ prompt: undefined, prompt_template: "Read {{ event.path }}." }));
  loadClean(watching({ prompt: undefined, prompt_template: "Read {{event.file}}." }));
  loadClean(watching({ command: ["tool"] }));
});
