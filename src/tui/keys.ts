import { decodePrintableKey, parseKey } from "@earendil-works/pi-tui";
import { widthOf } from "../text/width.ts";
import { paint } from "./layout.ts";
import type { Binding } from "./screen.ts";

/** The name of the key that sent this input, the same in each keyboard protocol. Empty for a paste. */
export function keyName(data: string): string {
  // The library takes this for Enter.
  if (data === "\n") return "ctrl+j";
  const key = decodePrintableKey(data) ?? parseKey(data) ?? "";
  return key === " " ? "space" : key;
}

/** The keys that have a label, as many as fit. The last always does, since it is the way out or to the help. */
export function footer(bindings: Binding[], width: number): string {
  const hints = bindings.flatMap(({ keys: [key = ""], label }) =>
    label ? `${paint("cyan", key.replace("escape", "esc"))} ${label}` : [],
  );
  while (hints.length > 1 && widthOf(hints.join("  ")) > width) hints.splice(-2, 1);
  return hints.join("  ");
}
