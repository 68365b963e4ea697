/** Pieces for tests of unattended runs: what stub agents print, and what a notifier hears. */

import { $ } from "bun";
import { holdLock } from "./store.ts";
import { until } from "./wait.ts";

// For test/cluster/adoption.test.ts alone.
export { alterStore } from "./store.ts";

/** Shell that prints each object as a line of JSON. */
export const prints = (...lines) =>
  lines.map((line) => `printf '%s\\n' '${JSON.stringify(line).replaceAll("'", `'\\''`)}'`).join("\n");

/** claude's final event. */
export const result = (text, fields = {}) => ({
  type: "result",
  subtype: "success",
  result: text,
  num_turns: 1,
  ...fields,
});

/** Shell that notes its pid in `started`, and then waits until the test writes `go`. */
export const GATE = "echo $$ >>started; until [ -e go ]; do sleep 0.05; done";

/** Waits for a stub to reach its gate, and returns its pid. */
export const atGate = (box) => until("the stub has started", () => Number(box.read("started").split("\n")[0]));

/** A claude harness with these further lines of TOML. */
export const claude = (name, ...lines) =>
  [`[harness.${name}]`, 'harness = "claude-code"', 'prompt = "go"', ...lines, ""].join("\n");

/** A harness that runs this shell. */
export const shell = (name, script, ...lines) =>
  [`[harness.${name}]`, `command = ["sh", "-c", ${JSON.stringify(script)}]`, ...lines, ""].join("\n");

/** A `[notify]` table whose alerts `alerts` reads back. */
export const notify = (...lines) =>
  ["[notify]", `command = ["sh", "-c", 'cat >>"$HOME/alerts"']`, ...lines, ""].join("\n");

export const alerts = (box) =>
  box.has("alerts") ? box.read("alerts").trim().split("\n").filter(Boolean).map(JSON.parse) : [];

export const untilAlert = (box, event, reason) =>
  until(
    () => `a ${event} alert is among ${JSON.stringify(alerts(box))}`,
    () => alerts(box).find((alert) => alert.event === event && (!reason || alert.reason === reason)),
  );

/** Oldest first. */
export const history = async (box, ...name) => (await box.json(["runs", ...name, "--limit", "500"])).reverse();

export async function end(started, signal = "SIGTERM") {
  started.kill(signal);
  return await started.done;
}

/** Stops the process with SIGSTOP, at a moment when it does not hold the store's lock. */
export async function freeze(box, started) {
  const release = holdLock(box);
  started.kill("SIGSTOP");
  await until("it is frozen", async () => (await $`ps -o stat= -p ${started.pid}`.text()).startsWith("T"));
  release();
}

/** A harness that fires each second, by which a test sees that serve is going on. */
export const PULSE = shell("pulse", "echo >>pulses", 'schedule = "@every 1s"');

/** Waits until `PULSE` has run that many more times. */
export function untilPulses(box, count) {
  const pulses = () => (box.has("pulses") ? box.read("pulses").length : 0);
  const wanted = pulses() + count;
  return until(`${count} more slots have fired`, () => pulses() >= wanted);
}

/** The pids of the stubs that have reached their gate. */
export const starts = (box) => (box.has("started") ? box.read("started").trim().split("\n").map(Number) : []);
