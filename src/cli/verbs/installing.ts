import { Argument } from "@commander-js/extra-typings";
import type { Kit } from "./kit.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;
export type Shell = (typeof SHELLS)[number];

export function declareInstalling({ program, verb, dispatch }: Kit): void {
  verb("schema", "print the config's JSON Schema, for editors", "> ~/.config/harness/schema.json").action(() =>
    dispatch(async () => (await import("../schema.ts")).schema()),
  );

  verb("completions", "print the Tab completion script for a shell", "fish > ~/.config/fish/completions/harness.fish")
    .addArgument(new Argument("<shell>", "which one").choices(SHELLS))
    .action((shell) => dispatch(async () => (await import("../completion/scripts.ts")).completions(shell)));

  program
    .command("__complete", { hidden: true })
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .argument("[request...]")
    .action((shell, request) =>
      dispatch(async () => (await import("../completion/complete.ts")).complete(program, shell, request)),
    );
}
