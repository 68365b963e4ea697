import type { Kit } from "./kit.ts";
import { wholeNumber } from "./option-values.ts";

export function declareResidents({ program, verb, dispatch }: Kit): void {
  const starting = (action: "start" | "restart", description: string, all: string): void => {
    verb(action, description, "assistant", "--all")
      .argument("[name]", "a harness")
      .option("--all", all)
      .action((name, options) =>
        dispatch(async (context) => (await import("../start.ts")).start(context, action, name, options)),
      );
  };
  starting("start", "start a resident, or trigger a one-shot", "every resident");
  starting("restart", "stop a harness and start it again", "every resident that is not stopped");

  verb("attach", "use a resident's terminal (Ctrl-] detaches), or follow a run", "assistant", "assistant --ro")
    .argument("<name>", "a harness")
    .option("--ro", "only watch: send no keys, and leave its size alone")
    .action((name, options) =>
      dispatch(async (context) => (await import("../attach/attach.ts")).attach(context, name, options)),
    );

  verb("profiles", "the named sets of harnesses, and which is active", "").action(() =>
    dispatch(async (context) => (await import("../profiles.ts")).profiles(context)),
  );
  verb("use-profile", "start a profile's harnesses, and stop the last one's others", "work")
    .argument("<profile>", "a profile")
    .action((profile) => dispatch(async (context) => (await import("../profiles.ts")).useProfile(context, profile)));

  verb("up", "have serve run this folder's project", "").action(() =>
    dispatch(async (context) => (await import("../up-down.ts")).up(context)),
  );
  verb("down", "stop a project's harnesses, and take it from serve", "", "my-app")
    .argument("[project]", "its name or folder; this folder's when left out")
    .action((project) => dispatch(async (context) => (await import("../up-down.ts")).down(context, project)));

  // What a resident's guard runs when serve has been killed.
  program
    .command("reap", { hidden: true })
    .argument("<pid>", "the session's leader", wholeNumber(2))
    .argument("<started>", "its start time")
    .argument("<tag>", "the tag of its descendants")
    .action(async (pid, started, tag) =>
      (await import("../../platform/session.ts")).endSession({ leader: { pid, started }, tag }),
    );
}
