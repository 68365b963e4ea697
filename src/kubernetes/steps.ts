/** What a runner adds to a step: before it starts, and once it has ended. */

import { join } from "node:path";
import type { TarSource } from "modern-tar/fs";
import { NEEDS } from "../agents/needs.ts";
import { agentsOf } from "../config/model.ts";
import type { Environment } from "../platform/executable.ts";
import { makePrivateFolder, statOf } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { ownSource } from "../prompt/own-source.ts";
import type { RunContext } from "../run/context.ts";
import { isInPod, type Step } from "../run/journal.ts";
import type { Confinement, Enclosure, OpenStep } from "../run/step/enclosure.ts";
import { failure, RunEnded, type Verdict } from "../run/verdict.ts";
import { recallWorktree } from "../run/worktree/exchange.ts";
import { ifPossible, messageOf, SetUpError } from "../text/errors.ts";
import { podCwdOf } from "./address.ts";
import { bringHome } from "./inbound.ts";
import { inPod, NOT_IN_POD } from "./launcher.ts";
import { closePod, openPod, verdictOn } from "./lifetime.ts";
import { outboundOf } from "./outbound.ts";
import { PodEnded } from "./pod.ts";
import type { PodHandle } from "./process.ts";
import { sendWorktree } from "./repository.ts";

/** How a step's work came home. */
interface Release {
  /** What ends the run, if anything does. */
  fault: Verdict | null;
  /** Whether the Pod still holds work that is nowhere else. */
  keepsPod?: boolean;
}

const cwdOf = (context: RunContext): string =>
  podCwdOf(context.harness.worktree ? recallWorktree(context).site.prefix : "");

/** Nothing that Harness only inherited goes to the Pod. */
const variablesOf = (context: RunContext, home: string): Environment => ({
  HOME: home,
  ...context.environment.ownVariables(cwdOf(context)),
});

export const podFor = (context: RunContext): Enclosure => ({
  confine: (step) => confine(context, step),
  adopter: async () => inPod((await openPod(context)).pod),
  release: (step) => release(context, step),
  close: () => close(context),
});

async function confine(context: RunContext, { ownEnv, agent }: OpenStep): Promise<Confinement> {
  const { harness, folder } = context;
  const { pod, home } = await openPod(context);
  const others = [
    ...(agent?.mcpConfig ? [agent.mcpConfig] : []),
    ...(agent && harness.introspect ? [await ownSource()] : []),
  ];

  const launcherFor: Confinement["launcherFor"] = async ({ given }) => ({
    ...inPod(pod),
    start: (spec, record) =>
      withScratch(context, async (scratch) => {
        const { inPod: there, parcel } = outboundOf(folder, given, others);
        const env = Object.fromEntries(Object.entries(spec.env).map(([name, value]) => [name, there(value)]));
        const worktree = harness.worktree ? await sendWorktree(context, scratch) : [];
        return inPod(pod, [...parcel(), ...worktree, ...earlierSessions(context)], () => context.journal.flush())
          .start({ ...spec, env, argv: spec.argv.map(there), stdin: there(spec.stdin) }, record)
          .catch((error) => {
            if (error instanceof PodEnded) throw new RunEnded(verdictOn(error));
            throw messageOf(error).includes(NOT_IN_POD) ? new SetUpError(messageOf(error)) : error;
          });
      }),
  });
  return { env: { ...variablesOf(context, home), ...ownEnv }, cwd: cwdOf(context), launcherFor };
}

/** A continuing run's first step takes along the sessions of the earlier run. */
function earlierSessions({ continuation, paths, journal }: RunContext): TarSource[] {
  const source = continuation && !journal.steps.some(isInPod) && paths.runFolder(continuation.from).sessions;
  return source && statOf(source) ? [{ type: "file", source, target: "sessions.tar" }] : [];
}

/** Brings an ended step's work home. Throws `RunEnded` when that fails, or the Pod was the end of the step. */
async function release(context: RunContext, step: Step): Promise<void> {
  const { journal } = context;
  const { fault } = await journal.once(`${step.name}-released`, () => collect(context, step));
  if (!fault) return;
  if (!step.stopped || step.stopped === "lingered") throw new RunEnded(fault);
  throw new RunEnded({ ...step.stopped, message: `${step.stopped.message}, and ${fault.message}` });
}

async function collect(context: RunContext, { name, tree, exit, agent, stopped }: Step): Promise<Release> {
  const { harness } = context;
  const { pod, home } = await openPod(context);
  const kinds = new Set(agent ? agentsOf(harness).flatMap(({ kind }) => (kind === "command" ? [] : kind)) : []);
  if (exit?.code === 0 && kinds.size === 0 && !harness.worktree && !harness.memory) return { fault: null };
  try {
    const sessions = [...kinds].flatMap((kind) => sessionFoldersOf(context, kind, home));
    const what = {
      attempt: (tree as PodHandle).attempt,
      isSetUp: name === "worktree_setup",
      isAgent: !!agent,
      sessions,
    };
    const { ranOutOfMemory, changedSubmodules } = await withScratch(context, (scratch) =>
      bringHome(context, pod, what, scratch),
    );
    if (agent && changedSubmodules.length > 0) {
      const message = `the agent changed the submodule ${changedSubmodules.join(", ")}, which the branch cannot hold`;
      return { fault: failure("spawn", context.environment.maskMessage(message)), keepsPod: true };
    }
    const isKilled = ranOutOfMemory && exit?.code !== 0 && !stopped;
    return { fault: isKilled ? failure("runner", `OOMKilled: pod ${pod.name} ran out of memory`) : null };
  } catch (error) {
    context.requireOwnership();
    if (error instanceof PodEnded) return { fault: verdictOn(error) };
    const message = context.environment.maskMessage(`the work could not be brought home: ${messageOf(error)}`);
    return { fault: failure("runner", message), keepsPod: true };
  }
}

function sessionFoldersOf(context: RunContext, kind: keyof typeof NEEDS, home: string): string[] {
  // The config may have lost the env of an adopted run, whose work must still come home.
  const env = ifPossible(() => variablesOf(context, home)) ?? { HOME: home };
  const { sessions } = NEEDS[kind](env, cwdOf(context));
  return sessions?.startsWith("/") ? [`${sessions}/`] : [];
}

/** Once no step is left that would run in the Pod. It never throws. */
function close(context: RunContext): Promise<void> {
  const { journal, harness } = context;
  const last = journal.steps.findLast(isInPod);
  const released = last && journal.recall<Release>(`${last.name}-released`);
  const holdsWork =
    last !== undefined && (harness.worktree !== null || harness.memory) && (!released || released.keepsPod);
  return closePod(context, !holdsWork);
}

async function withScratch<T>({ folder }: RunContext, work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = join(folder.path, "transfer");
  await removeFolder(scratch);
  makePrivateFolder(scratch);
  return work(scratch).finally(() => removeFolder(scratch));
}
