import { CommanderError } from "@commander-js/extra-typings";
import { locate } from "../../config/locations.ts";
import { codeOf, messageOf, UserError } from "../../text/errors.ts";
import { plain } from "../../text/plain.ts";
import { paintMessage, say } from "../print/output.ts";
import { type Context, EXIT, hasScreen } from "./context.ts";
import type { Dispatch } from "./kit.ts";
import { declareVerbs } from "./program.ts";

/** Runs the verb that `args` name, and returns the exit code. */
export async function runCommandLine(args: string[], loadScreens: Context["loadScreens"]): Promise<number> {
  let exitCode: number = EXIT.ok;
  const dispatch: Dispatch = async (verb) => {
    const options = program.opts();
    exitCode = await verb({ locations: locate(options), json: options.json ?? false, loadScreens });
  };
  const program = declareVerbs(dispatch);
  try {
    // The dashboard is not a default action, since commander would then take a misspelt verb for its argument.
    const { operands, unknown } = program.parseOptions(args);
    if (operands.length + unknown.length > 0) await program.parseAsync(args, { from: "user" });
    else if (hasScreen() && !program.opts().json) await dispatch(dashboard);
    else program.outputHelp();
    return exitCode;
  } catch (error) {
    // Commander has already printed its help or its error.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    say(`${paintMessage("red", "harness:")} ${plain(explain(error))}`);
    return error instanceof UserError ? error.exitCode : EXIT.failure;
  }
}

async function dashboard({ locations, loadScreens }: Context): Promise<number> {
  await (await loadScreens()).openDashboard(locations);
  return EXIT.ok;
}

/** Only a fault of Harness's own gets a stack. */
function explain(error: unknown): string {
  if (codeOf(error) === "ERR_SQLITE_ERROR") return `cannot use the store: ${messageOf(error)}`;
  const expected = error instanceof UserError || codeOf(error) !== undefined;
  return !expected && error instanceof Error ? (error.stack ?? error.message) : messageOf(error);
}
