import type { Kit } from "./kit.ts";

export function declareDashboard({ program, verb, dispatch }: Kit): void {
  program.addHelpText("after", "\nWith no command, on a terminal, harness opens the dashboard.");

  verb("edit", "change a harness in a form or, with no name, add one", "nightly", "")
    .argument("[name]", "a harness")
    .action((name) => dispatch(async (context) => (await import("../verbs/edit.ts")).edit(context, name)));
}
