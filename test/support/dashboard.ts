import { scenario } from "./sandbox.ts";
import { TMUX } from "./tmux.ts";

export const onTerminal = (name, body) => scenario(name, body, { skip: !TMUX });

/** Moves the form's focus to a field that is on the screen. */
export async function focus(pane, field) {
  const rows = (await pane.shows(new RegExp(`^[› ] ${field}( |$)`, "m"))).match(/^[› ] \w+/gm);
  const distance = rows.findIndex((row) => row.slice(2) === field) - rows.findIndex((row) => row.startsWith("›"));
  if (distance !== 0) pane.press(...Array(Math.abs(distance)).fill(distance > 0 ? "Tab" : "BTab"));
  await pane.shows(new RegExp(`^› ${field}( |$)`, "m"));
}

/** Replaces the text of a field of the form. */
export async function retype(pane, field, text) {
  await focus(pane, field);
  pane.press("C-u");
  pane.type(text);
}
