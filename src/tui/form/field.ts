import { Editor, Input, type SelectListTheme, type TUI } from "@earendil-works/pi-tui";
import { oneLine, plain } from "../../text/plain.ts";
import { keyName } from "../keys.ts";
import { paint } from "../layout.ts";
import type { Binding } from "../screen.ts";
import { withoutStandIns, withStandIns } from "../stand-ins.ts";

/** The part of a form's row that takes input. */
export interface Field {
  text(): string;
  /** The field's lines while it has the focus. `unset` is shown in an empty field. */
  render(width: number, unset?: string): string[];
  type(data: string): void;
  /** Moves within the text, and says whether there was anywhere to move to. */
  move?(direction: "up" | "down"): boolean;
  /** The field's own keys, beside the form's. */
  bindings?(): Binding[];
  /** What is shown in place of the text while the focus is elsewhere. */
  summary?(): string | undefined;
  /** Called when the focus moves on. */
  leave?(): void;
  /** See `removable`. */
  isRemoved?(): boolean;
}

export const PASTE_START = "\x1b[200~";
export const PASTE_END = "\x1b[201~";

/** Terminals send a pasted newline as CR. */
const pasted = (data: string): string => withStandIns(plain(data.replace(/\r\n?/g, "\n")));
const unbroken = (text: string): string => text.trim().replace(/ *\n\s*/g, " ");

export function lineField(initial: string): Field {
  const input = new Input({ prompt: "" });
  input.setValue(withStandIns(initial));
  return {
    text: () => withoutStandIns(input.getValue()),
    render: (width) => input.render(width),
    type: (data) =>
      input.handleInput(data.startsWith(PASTE_START) ? PASTE_START + unbroken(pasted(data)) + PASTE_END : data),
  };
}

export function linesField(tui: TUI, initial: string): Field {
  // With no completions, the editor has no use for a list's theme.
  const editor = new Editor(tui, { borderColor: String, selectList: {} as SelectListTheme });
  editor.setText(withStandIns(initial));
  // The editor draws a border above and below its text.
  const render = (width: number): string[] => editor.render(width).slice(1, -1);
  let rows = 1;
  return {
    text: () => withoutStandIns(editor.getExpandedText()),
    render(width) {
      const lines = render(width);
      rows = lines.length;
      return lines;
    },
    type: (data) => (data.startsWith(PASTE_START) ? editor.insertTextAtCursor(pasted(data)) : editor.handleInput(data)),
    move(direction) {
      const before = JSON.stringify(editor.getCursor());
      if (rows > 1) editor.handleInput(direction === "up" ? "\x1b[A" : "\x1b[B");
      return JSON.stringify(editor.getCursor()) !== before;
    },
    bindings: () => [{ keys: ["ctrl+j"], label: "new line" }],
  };
}

/** One of a few values, or none. A letter goes to the next that starts with it. */
export function choiceField(choices: string[], initial: string): Field {
  const options = [...new Set(["", ...choices, oneLine(initial)])];
  let index = options.indexOf(oneLine(initial));
  return {
    text: () => options[index] ?? "",
    render: (_, unset) => [`‹ ${options[index] || paint("dim", unset || "not set")} ›`],
    type(data) {
      const key = keyName(data);
      const step = { right: 1, space: 1, left: options.length - 1, backspace: -index, "ctrl+u": -index }[key];
      const ahead = [...options.slice(index + 1), ...options];
      const byLetter = key.length === 1 ? ahead.find((option) => option.startsWith(key)) : undefined;
      index = byLetter ? options.indexOf(byLetter) : (index + (step ?? 0)) % options.length;
    },
    bindings: () => [{ keys: ["←→"], label: "choose" }],
  };
}

/** For a value that may be empty, so that clearing the field cannot mean removing it: ctrl+x does. */
export function removable(field: Field): Field {
  let isRemoved = false;
  const removal = paint("yellow", "to be removed");
  const toggle = (): void => {
    isRemoved = !isRemoved;
  };
  return {
    ...field,
    summary: () => (isRemoved ? removal : field.summary?.()),
    isRemoved: () => isRemoved,
    render: (width) => (isRemoved ? [removal] : field.render(width)),
    type: (data) => isRemoved || field.type(data),
    bindings: () => [
      ...(field.bindings?.() ?? []),
      { keys: ["ctrl+x"], label: isRemoved ? "keep" : "remove", run: toggle },
    ],
  };
}
