import type { TUI } from "@earendil-works/pi-tui";
import { paint } from "../layout.ts";
import { type Field, linesField, PASTE_END, PASTE_START } from "./field.ts";

/** Always the same length, so that the length of the secret does not show. */
const HIDDEN = "••••••••";

/**
 * The value of a variable, shown only when the user asks and until the focus moves on. Nobody can edit what they cannot
 * see, so while it is hidden, what is typed replaces it, and erasing that brings it back.
 */
export function secretField(tui: TUI, written: string | undefined): Field {
  let typed = linesField(tui, "");
  /** Whether `typed` began as the written value, so that erasing the text leaves an empty value. */
  let isOpened = written === undefined;
  let isShown = false;

  const isReplaced = (): boolean => isOpened || typed.text() !== "";
  const text = (): string => (isReplaced() ? typed.text() : (written ?? ""));
  const summary = (): string => text() && HIDDEN;
  const toggleShown = (): void => {
    if (!isReplaced()) typed = linesField(tui, text());
    isOpened = true;
    isShown = !isShown;
  };

  return {
    text,
    summary,
    render(width) {
      if (isShown) return typed.render(width);
      if (!isReplaced()) return [`${summary()} ${paint("dim", "typing replaces it")}`];
      return [`${"•".repeat(Math.min(typed.text().length, width - 1))}${paint("inverse", " ")}`];
    },
    type(data) {
      // A token is often copied with the end of its line. A key of several lines keeps them all.
      const isOneLine = data.startsWith(PASTE_START) && !/[\r\n]./s.test(data.slice(0, -PASTE_END.length).trimEnd());
      typed.type(isOneLine ? data.replace(/[\r\n]/g, "") : data);
    },
    move: (direction) => isShown && Boolean(typed.move?.(direction)),
    leave() {
      isShown = false;
      if (written === undefined || typed.text() !== written) return;
      typed = linesField(tui, "");
      isOpened = false;
    },
    bindings: () => [{ keys: ["ctrl+r"], label: isShown ? "hide" : "show", run: toggleShown }],
  };
}
