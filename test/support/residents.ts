import { isAlive, until } from "./wait.ts";

/** A `[harness.NAME]` table for a resident that runs a shell script. */
export const resident = (name, script, keys = "enabled = true") =>
  `[harness.${name}]\nharness = "generic"\nargs = ["-c", ${JSON.stringify(script)}]\n${keys}\n`;

/** A script that adds its pid to `~/NAME.pids` and stays. */
export const staying = (name) => `echo $$ >>~/${name}.pids; exec sleep 600`;

export const pidsIn = (box, name) =>
  box.has(`${name}.pids`) ? box.read(`${name}.pids`).trim().split("\n").map(Number) : [];

/** Waits until the script has been started that many times, and returns the pids. */
export const untilStarts = (box, name, count = 1) =>
  until(`"${name}" has started ${count} times`, () => pidsIn(box, name).length >= count && pidsIn(box, name));

export const untilGone = (...pids) => until(`${pids} are gone`, () => !pids.some(isAlive));

/** Calls the control API, which is much cheaper than a verb: `{ status, body }`. */
export async function api(box, method, route, body) {
  const unix = `${box.state}/serve.sock`;
  const response = await fetch(`http://localhost/v1/${route}`, { unix, method, body: body && JSON.stringify(body) });
  return { status: response.status, body: await response.json() };
}

export async function states(box) {
  return Object.fromEntries((await api(box, "GET", "harnesses")).body.map((view) => [view.name, view.state]));
}

/** Waits until serve's view of the harness has these fields, and returns it. */
export function untilView(box, name, fields) {
  let view = {};
  return until(
    () => `"${name}" has ${JSON.stringify(fields)}: ${JSON.stringify(view)}`,
    async () => {
      view = (await api(box, "GET", `harnesses/${encodeURIComponent(name)}`)).body;
      return Object.entries(fields).every(([field, value]) => view[field] === value) && view;
    },
  );
}

export function untilScreen(box, name, pattern) {
  let screen = {};
  return until(
    () => `the screen of "${name}" shows ${pattern}: ${JSON.stringify(screen)}`,
    async () => {
      screen = (await api(box, "GET", `harnesses/${name}/screen`)).body;
      return pattern.test(screen.lines.join("\n")) && screen;
    },
  );
}

export async function stopServe(serve) {
  serve.kill("SIGTERM");
  return (await serve.done).code;
}
