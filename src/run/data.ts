/** The data that a run works on: its event's payload, and what `context` prints. */
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { MIB, PRIVATE_FILE, statOf } from "../platform/files.ts";
import type { RunContext } from "./context.ts";
import { writeEventFile } from "./event-file.ts";
import { runHelper } from "./step/helper.ts";
import { expandCommand, type RunFacts } from "./values.ts";
import { failure, RunEnded, type Verdict } from "./verdict.ts";

/** Text to go below the prompt, and where it came from, in words for the agent. */
export interface Data {
  origin: string;
  text: string;
}

const LONGEST_CONTEXT = MIB;
const TOO_LONG = failure("context", `context printed more than ${LONGEST_CONTEXT / MIB} MiB. Have it select less`);
const NO_INPUT: Verdict = { outcome: "skipped", reason: "no_input", message: "context printed nothing" };

/** Puts the run's event, if it has one, where its steps read it. */
export async function saveEvent({ input: { event }, folder, record, journal }: RunContext): Promise<void> {
  if (!event) return;
  await journal.once("event", () => {
    const kept = record.payload();
    if (!kept && event.kind !== "at")
      journal.notes.add("its event's payload is no longer kept, and was empty; see keep_runs");
    const payload = kept ?? new Uint8Array();
    writeFileSync(folder.payload, payload, { mode: PRIVATE_FILE });
    writeEventFile(folder.event, event, payload);
  });
}

/** Where the data below the prompt comes from. Of all payloads, only the answer of the user's own harness goes there. */
export function dataSourceOf({
  harness,
  input,
}: Pick<RunFacts, "harness" | "input">): { origin: string; command: string[] | null } | null {
  if (harness.context) return { origin: "the output of a command", command: harness.context };
  return input.event?.kind === "after" ? { origin: "the answer of the job that ran before you", command: null } : null;
}

/** Ends the run when `context` fails, or finds nothing. */
export async function takeData(context: RunContext): Promise<Data | null> {
  const { folder, journal, environment, continuation, paths } = context;
  const source = dataSourceOf(context);
  if (!source) return null;
  if (continuation) {
    const hadData = (): boolean => statOf(paths.runFolder(continuation.from).data) !== undefined;
    if (continuation.why === "message" || (await journal.once("inherits-data", hadData)))
      return inheritData(context, continuation.from, source.origin);
  }
  const path = source.command ? await runContext(context, source.command) : folder.payload;
  // Masked once, since whoever adopts the run may no longer have the same secrets.
  await journal.once("data", () =>
    writeFileSync(folder.data, environment.maskSecrets(readFileSync(path, "utf8")), { mode: PRIVATE_FILE }),
  );
  const text = readFileSync(folder.data, "utf8");
  if (text.trim() !== "") return { origin: source.origin, text };
  if (source.command) throw new RunEnded(NO_INPUT);
  return null;
}

/** A continuing run is about the data that the earlier run had, which a fresh agent has never seen. */
async function inheritData({ folder, journal, paths }: RunContext, from: number, origin: string): Promise<Data | null> {
  const earlier = paths.runFolder(from);
  await journal.once("data", () => {
    if (statOf(earlier.data)) copyFileSync(earlier.data, folder.data);
    else if (!statOf(earlier.path))
      journal.notes.add(`the data of run ${from} is no longer kept, so only its own session has it; see keep_runs`);
  });
  const text = statOf(folder.data) ? readFileSync(folder.data, "utf8") : "";
  return text.trim() === "" ? null : { origin, text };
}

/** Returns the file that holds its whole output. */
async function runContext(context: RunContext, template: string[]): Promise<string> {
  const { verdict } = await runHelper(context, {
    key: "context",
    argv: expandCommand(context, "context", template),
    cwd: context.harness.workdir,
    wholeStdout: { bytes: LONGEST_CONTEXT, exceeded: TOO_LONG },
  });
  if (verdict.outcome !== "success") throw new RunEnded(verdict);
  return context.folder.step("context").stdout;
}
