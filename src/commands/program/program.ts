import { Command, CommanderError } from "@commander-js/extra-typings";
import { locate } from "../../config/locations.ts";
import { writeAll } from "../../platform/terminal.ts";
import { codeOf, messageOf, UserError } from "../../text/errors.ts";
import { plain } from "../../text/plain.ts";
import { VERSION } from "../../version.ts";
import { paintMessage, say } from "../print/output.ts";
import { declareHelp, INTRODUCTION } from "./help.ts";
import { type Context, DetailedError, EXIT, hasScreen, type Kit, type Program } from "./verb.ts";

/** By group, in the order of the help: the names that each file declares. Only the file of the verb that runs is loaded. */
const VERBS: Record<string, Record<string, () => Promise<{ declare(kit: Kit): void }>>> = {
  "Running:": {
    "serve daemon": () => import("../serve/serve.ts"),
    add: () => import("../add.ts"),
    run: () => import("../run/run.ts"),
    __work: () => import("../run/background.ts"),
    exec: () => import("../exec.ts"),
    trigger: () => import("../trigger.ts"),
    stop: () => import("../stop.ts"),
    "pause resume": () => import("../pause.ts"),
    reload: () => import("../reload.ts"),
  },
  "Reviewing:": {
    tasks: () => import("../tasks.ts"),
    review: () => import("../review.ts"),
    diff: () => import("../diff.ts"),
    open: () => import("../open.ts"),
    "accept reject": () => import("../accept-reject.ts"),
    "reply rerun publish": () => import("../reply.ts"),
  },
  "Looking:": {
    digest: () => import("../digest.ts"),
    "list ls ps": () => import("../list.ts"),
    describe: () => import("../describe.ts"),
    runs: () => import("../runs.ts"),
    logs: () => import("../logs/logs.ts"),
    spend: () => import("../spend.ts"),
    triggers: () => import("../triggers.ts"),
    next: () => import("../next.ts"),
  },
  "Residents, profiles and projects:": {
    "start restart": () => import("../start.ts"),
    attach: () => import("../attach/attach.ts"),
    "profiles use-profile": () => import("../profiles.ts"),
    "up down": () => import("../up-down.ts"),
    reap: () => import("../reap.ts"),
  },
  "Setting up:": {
    edit: () => import("../edit.ts"),
    init: () => import("../init/init.ts"),
    validate: () => import("../validate.ts"),
    ask: () => import("../ask.ts"),
    source: () => import("../source.ts"),
    doctor: () => import("../doctor/doctor.ts"),
    service: () => import("../service.ts"),
    schema: () => import("../schema.ts"),
    "completions __complete": () => import("../completion/completions.ts"),
  },
};

/** Runs the verb that `args` name, and returns the exit code. */
export async function runCommandLine(args: string[], loadScreens: Context["loadScreens"]): Promise<number> {
  const program = bareProgram();
  let exitCode: number = EXIT.ok;
  const act: Kit["act"] =
    (run) =>
    async (...values) => {
      const options = program.opts();
      exitCode = await run({ locations: locate(options), json: options.json ?? false, loadScreens }, ...values);
    };
  try {
    // The dashboard is not a default action, since commander would then take a misspelt verb for its argument.
    const { operands, unknown } = program.parseOptions(args);
    const hasVerb = operands.length + unknown.length > 0;
    if (!hasVerb && hasScreen() && !program.opts().json) {
      await (await loadScreens()).openDashboard(locate(program.opts()));
      return EXIT.ok;
    }
    await declareVerbs(program, act, operands[0]);
    if (hasVerb) await program.parseAsync(args, { from: "user" });
    else program.outputHelp();
    return exitCode;
  } catch (error) {
    // Commander has already printed its help or its error.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (error instanceof DetailedError) say(error.details.join("\n"));
    say(`${paintMessage("red", "harness:")} ${plain(explain(error))}`);
    return error instanceof UserError ? error.exitCode : EXIT.failure;
  }
}

/** Every verb's declaration, for reading. */
export const wholeProgram = (): Promise<Program> => declareVerbs(bareProgram(), () => async () => {});

function bareProgram(): Program {
  return new Command("harness")
    .description(INTRODUCTION)
    .option("--config <file>", "the config file (or HARNESS_CONFIG)")
    .option("--socket <file>", "serve's control socket (or HARNESS_SOCKET)")
    .option("--json", "print JSON")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "show help")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => writeAll(1, text), writeErr: (text) => writeAll(2, text) })
    .exitOverride();
}

/** Declares the typed verb or, if that is none, every verb, for the help and for suggestions. */
async function declareVerbs(program: Program, act: Kit["act"], typed = ""): Promise<Program> {
  const verb: Kit["verb"] = (name, description, ...usages) => {
    const examples = usages.map((usage) => `\n  harness ${name} ${usage}`.trimEnd());
    return program
      .command(name)
      .description(description)
      .addHelpText("after", `\nExamples:${examples.join("")}`);
  };
  const oneOrAll: Kit["oneOrAll"] = (name, description) =>
    verb(name, description, "nightly", "--all").argument("[name]", "a harness").option("--all", "every harness");
  const files = Object.entries(VERBS).flatMap(([group, loaders]) =>
    Object.entries(loaders).map(([names, load]) => ({ group, names: names.split(" "), load })),
  );
  const named = files.find(({ names }) => names.includes(typed));
  for (const { group, load } of named ? [named] : files) {
    program.commandsGroup(group);
    (await load()).declare({ program, verb, oneOrAll, act });
  }
  return declareHelp(program);
}

/** Only a fault of Harness's own gets a stack. */
function explain(error: unknown): string {
  if (codeOf(error) === "ERR_SQLITE_ERROR") return `cannot use the store: ${messageOf(error)}`;
  const expected = error instanceof UserError || codeOf(error) !== undefined;
  return !expected && error instanceof Error ? (error.stack ?? error.message) : messageOf(error);
}
