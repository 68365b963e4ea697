import { Option } from "@commander-js/extra-typings";
import type { Kit } from "./kit.ts";
import { wholeNumber } from "./option-values.ts";
import { assignment, when } from "./order-values.ts";

export function declareRunning({ verb, oneOrAll, dispatch }: Kit): void {
  const serve = verb("serve", "keep the schedules and residents going, in the foreground", "", "--json --keep-going")
    .alias("daemon")
    .option("--keep-runs", "leave one-shots running when serve stops, for the next serve to adopt")
    .option("--keep-going", "start the sound harnesses even if the config has errors")
    .action((options) => dispatch(async (context) => (await import("../serve/serve.ts")).serve(context, options)));
  serve
    .command("status")
    .description("say whether serve is running; exits 1 if not")
    .action(() => dispatch(async (context) => (await import("../serve/daemon.ts")).daemonStatus(context)));
  serve
    .command("stop")
    .description("stop serve, and wait until it has gone")
    .option("--keep-runs", "leave one-shots running, for the next serve to adopt")
    // The parent has the same flag, and parses it first.
    .action(() => dispatch(async (context) => (await import("../serve/daemon.ts")).daemonStop(context, serve.opts())));

  verb("run", "run a one-shot now, here, and show its activity", "nightly", "nightly --dry-run")
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .option("--dry-run", "print the argv, cwd and prompt delivery instead")
    .action((name, options) =>
      dispatch(async (context) => (await import("../run/run.ts")).run(context, name, options)),
    );

  verb("exec", "run a command in a harness's sandbox", "nightly -- npm test")
    .argument("<name>", "a harness")
    .argument("<command...>", "a program and its arguments, after --")
    .action((name, command) => dispatch(async (context) => (await import("../exec.ts")).exec(context, name, command)));

  verb("trigger", "have serve run a one-shot now", "nightly --wait", 'fix --set issue=123 --at "tomorrow 03:00"')
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .addOption(
      new Option("--at <when>", 'later instead: 03:00, "tomorrow 03:00", "in 2h" or a time')
        .argParser(when)
        .conflicts("wait"),
    )
    .option("--wait", "show its activity and exit as `run` would")
    .action((name, options) =>
      dispatch(async (context) => (await import("../trigger.ts")).trigger(context, name, options)),
    );

  oneOrAll("stop", "cancel a one-shot's runs, or stop a resident")
    .addOption(
      new Option("--run <run>", "only this run, or this waiting event")
        .argParser(wholeNumber(1))
        .conflicts(["all", "queued"]),
    )
    .option("--queued", "also cancel its waiting events, and its runs that are set for later")
    .action((name, options) => dispatch(async (context) => (await import("../stop.ts")).stop(context, name, options)));
  oneOrAll("pause", "keep a schedule from firing").action((name, options) =>
    dispatch(async (context) => (await import("../pause.ts")).pause(context, name, options)),
  );
  oneOrAll("resume", "lift a pause, or a usage-limit hold").action((name, options) =>
    dispatch(async (context) => (await import("../pause.ts")).resume(context, name, options)),
  );

  verb("reload", "have serve read the config again", "").action(() =>
    dispatch(async (context) => (await import("../reload.ts")).reload(context)),
  );
}
