import { Argument, Option } from "@commander-js/extra-typings";
import { MANAGER_NAMES, NATIVE_MANAGER } from "../../platform/service/names.ts";
import { type Kit, SHELLS } from "./kit.ts";

export function declareInstalling({ program, verb, dispatch }: Kit): void {
  verb("doctor", "check what could spoil a run, and say how to mend it", "", "--notify")
    .option("--notify", "also send a test alert")
    .action((options) => dispatch(async (context) => (await import("../doctor/doctor.ts")).doctor(context, options)));

  const service = verb("service", "keep serve running under systemd or launchd", "install", "print").addOption(
    new Option("--manager <manager>", "which service manager").choices(MANAGER_NAMES).default(NATIVE_MANAGER),
  );
  for (const [name, description, action] of [
    ["install", "write the service and start it; again, to restart it with this shell's PATH", "serviceInstall"],
    ["uninstall", "stop the service and remove it", "serviceUninstall"],
    ["print", "print what install would write", "servicePrint"],
  ] as const) {
    service
      .command(name)
      .description(description)
      .action(() => dispatch(async (context) => (await import("../service.ts"))[action](context, service.opts())));
  }

  verb("schema", "print the config's JSON Schema, for editors", "> ~/.config/harness/schema.json").action(() =>
    dispatch(async () => (await import("../schema.ts")).schema()),
  );

  verb("completions", "print the Tab completion script for a shell", "fish > ~/.config/fish/completions/harness.fish")
    .addArgument(new Argument("<shell>", "which one").choices(SHELLS))
    .action((shell) => dispatch(async () => (await import("../completion/completions.ts")).completions(shell)));

  program
    .command("__complete", { hidden: true })
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .argument("[request...]")
    .action((shell, request) =>
      dispatch(async () => (await import("../completion/complete.ts")).complete(program, shell, request)),
    );
}
