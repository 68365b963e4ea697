/** What a sandbox adds to a step: before it starts, and once it has ended. */

import { needsOf } from "../agents/own-needs.ts";
import { canonical } from "../platform/paths.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { ownSource } from "../prompt/own-source.ts";
import type { RunContext } from "../run/context.ts";
import type { Step } from "../run/journal.ts";
import type { Confinement, Enclosure, OpenStep } from "../run/step/enclosure.ts";
import { failure, outsideFault, RunEnded } from "../run/verdict.ts";
import { lendRepository, takeBackCommits } from "../run/worktree/private-repository.ts";
import { messageOf } from "../text/errors.ts";
import { isReadOnly, makeAgentFolders, policyFor } from "./policy.ts";
import { variablesInside } from "./variables.ts";
import { BLOCKED, blockedNote, explainFault, readReport } from "./wrapper/job.ts";
import { reportFileOf, sandboxed } from "./wrapper/launcher.ts";
import { releasePlaces } from "./wrapper/placeholders.ts";

const fragileLoginMessage = (path: string): string =>
  `the subscription's login in ${path} cannot be refreshed inside the sandbox, and trying would log you out. ` +
  "Log in with an API key, or set sandbox = false";

export const sandboxFor = (context: RunContext): Enclosure => ({
  confine: (step) => confine(context, step),
  release: (step) => release(context, step),
});

function confine(context: RunContext, step: OpenStep): Confinement {
  const { harness, settings, paths } = context;
  const { agent } = step;
  // A symlink on the way to it may be hidden.
  const cwd = canonical(step.cwd);
  const needs = agent && needsOf(agent, step.env, cwd);
  const readOnly = agent !== undefined && isReadOnly(agent, step.env.HARNESS_ROLE);

  const launcherFor: Confinement["launcherFor"] = async ({ argv: [program = ""], env, given }) => {
    if (needs?.fragileLogin) throw new RunEnded(outsideFault("sandbox", fragileLoginMessage(needs.fragileLogin)));
    makeAgentFolders(needs);
    const policy = await policyFor({
      ...{ harness, settings, paths, program, cwd, env, needs, readOnly },
      projects: context.projects(),
      tree: harness.worktree && (await lendRepository(context)),
      given: agent && harness.introspect ? [...given, await ownSource()] : given,
    });
    return sandboxed(policy, canonical(context.folder.home));
  };
  return {
    env: { ...variablesInside(harness, step.env, needs), PWD: cwd },
    cwd,
    launcherFor: (command) =>
      launcherFor(command).catch((error) => {
        if (error instanceof RunEnded) throw error;
        const verdict = context.hasOwnFiles ? failure : outsideFault;
        throw new RunEnded(verdict("sandbox", explainFault(messageOf(error), "")));
      }),
  };
}

/** Takes in what an ended step did. Throws `RunEnded` when its sandbox never stood. */
async function release(context: RunContext, step: Step): Promise<void> {
  const { name, tally, stopped, exit } = step;
  const { folder, blocked, fault } = readReport(reportFileOf(context.folder.step(name)));
  noteBlocked(context, blocked);
  await context.journal.once(`${name}-released`, async () => {
    if (folder) await removeFolder(folder).catch(() => {});
    await releasePlaces(context.paths.folder).catch(() => {});
    if (context.harness.worktree) await takeBackCommits(context);
  });
  if (fault === undefined || stopped || !exit?.code) return;
  step.didNothing = true;
  const message = explainFault(fault, tally.stderr);
  // The task's own prompt or parameters may be more than the wrapper can be handed.
  throw new RunEnded((/E2BIG|list too long/i.test(message) ? failure : outsideFault)("sandbox", message));
}

function noteBlocked({ findings, journal, environment }: RunContext, addresses: string[]): void {
  if (addresses.length === 0) return;
  const all = [
    ...new Set([...(findings.blocked?.split(" ") ?? []), ...addresses.map((each) => environment.maskMessage(each))]),
  ];
  findings.blocked = all.join(" ");
  for (const note of journal.notes) if (note.startsWith(BLOCKED)) journal.notes.delete(note);
  journal.notes.add(blockedNote(all));
}
