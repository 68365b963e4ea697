import { paint } from "../layout.ts";
import { type Field, lineField } from "./field.ts";

/** A parameter's default. An empty one makes it required, so removing it is a key of its own. */
export function paramField(written: string): Field {
  const line = lineField(written);
  let isRemoved = false;
  const summary = (): string | undefined => (isRemoved ? paint("yellow", "to be removed") : undefined);
  const toggleRemoved = (): void => {
    isRemoved = !isRemoved;
  };
  return {
    text: line.text,
    summary,
    isRemoved: () => isRemoved,
    render: (width) => (isRemoved ? [summary() ?? ""] : line.render(width)),
    type: (data) => isRemoved || line.type(data),
    bindings: () => [{ keys: ["ctrl+x"], label: isRemoved ? "keep" : "remove", run: toggleRemoved }],
  };
}
