import zsh from "../../../completions/_harness" with { type: "text" };
import bash from "../../../completions/harness.bash" with { type: "text" };
import fish from "../../../completions/harness.fish" with { type: "text" };
import { print } from "../print/output.ts";
import { EXIT } from "../program/context.ts";
import type { Shell } from "../program/kit.ts";

/** The scripts know no verb or flag: at each Tab they ask `harness __complete`. */
export function completions(shell: Shell): number {
  print({ bash, zsh, fish }[shell].trimEnd());
  return EXIT.ok;
}
