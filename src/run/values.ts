/** What a run's input comes to, as placeholders and as variables. A dry run has the same. */

import { PLAIN_ID, type RunInput } from "../model/input.ts";
import type { Environment } from "../platform/executable.ts";
import { refuseNewOptions } from "../prompt/arguments.ts";
import { expand, type Placeholder, type Values } from "../prompt/placeholders.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { messageOf } from "../text/errors.ts";
import { localDay, rfc3339 } from "../text/time.ts";
import type { PlannedHarness } from "./plan.ts";
import { failure, RunEnded } from "./verdict.ts";

/** As much of a run as its values come from. */
export interface RunFacts {
  harness: PlannedHarness;
  input: RunInput;
  folder: RunFolder;
  run: { id: number | string; trigger: string; startedAt: number | null };
  findings: { branch?: string | null; model?: string | null };
}

/** Each declared parameter with its value. Ends the run when one is required and was not given. */
export function requireParams({
  harness,
  input,
}: Pick<RunFacts, "harness" | "input">): [name: string, value: string][] {
  const given = new Map(Object.entries(input.params ?? {}));
  return Object.entries(harness.params).map(([name, byDefault]) => {
    const value = given.get(name) ?? (byDefault || undefined);
    if (value === undefined)
      throw new RunEnded(failure("prompt", `the parameter ${name} is required, and has no value`));
    return [name, value];
  });
}

/** As they stand now: the branch and the model become known as the run goes. */
export function placeholderValues(facts: RunFacts): Values {
  const { harness, input, folder, run, findings } = facts;
  const { event } = input;
  const values: Record<Placeholder, string | null | undefined> = {
    model: findings.model === undefined ? (harness.loop?.implement ?? harness).agent.model : findings.model,
    "harness.name": harness.name,
    "harness.workdir": harness.workdir,
    "run.id": String(run.id),
    "run.trigger": run.trigger,
    "run.source": event?.source,
    "run.started_at": rfc3339(run.startedAt),
    "run.date": run.startedAt === null ? null : localDay(run.startedAt),
    "run.branch": findings.branch,
    "run.answer_file": folder.answer,
    "run.memory_dir": harness.memory ? folder.memory : null,
    "event.file": event && folder.event,
    "event.id": event && PLAIN_ID.test(event.id) ? event.id : null,
    "event.kind": event?.kind,
    "event.source": event?.source,
    "event.received_at": event && rfc3339(event.receivedAt),
    "event.path": event?.path,
    "event.name": event?.forge?.name,
    "event.action": event?.forge?.action,
    "event.repo": event?.forge?.repo,
    "event.number": event?.forge?.number,
    "event.sha": event?.forge?.sha,
    "event.url": event?.forge?.url,
  };
  return { ...values, ...Object.fromEntries(requireParams(facts).map(([name, value]) => [`params.${name}`, value])) };
}

/** The user's own command with its placeholders filled in. */
export function expandCommand(facts: RunFacts, key: "context" | "on_success", template: string[]): string[] {
  const values = placeholderValues(facts);
  return failingAsPrompt(key, () => {
    const argv = template.map((word) => expand(word, values));
    refuseNewOptions(template, argv, Object.values(facts.harness.params));
    return argv;
  });
}

/** Ends the run when the placeholders of the config's `key` cannot be filled in. */
export function failingAsPrompt<T>(key: string, fillIn: () => T): T {
  try {
    return fillIn();
  } catch (error) {
    throw new RunEnded(failure("prompt", `${key}: ${messageOf(error)}`));
  }
}

export function inputVariablesOf(facts: Pick<RunFacts, "harness" | "input" | "folder">): Environment {
  const { harness, input, folder } = facts;
  const params = requireParams(facts).map(([name, value]) => [`HARNESS_PARAM_${name.toUpperCase()}`, value]);
  return {
    ...Object.fromEntries(params),
    ...(input.event && { HARNESS_RUN_SOURCE: input.event.source, HARNESS_EVENT_FILE: folder.event }),
    ...(harness.memory && { HARNESS_MEMORY_DIR: folder.memory }),
  };
}
