/** What a sandbox adds to a step: before it starts, and once it has ended. */

import { join } from "node:path";
import { needsOf } from "../agents/own-needs.ts";
import { parsePlainToml } from "../config/document.ts";
import { isGuessed } from "../model/input.ts";
import { namesIn, plainFilesIn, statOf } from "../platform/files.ts";
import { canonical } from "../platform/paths.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { ownSource } from "../prompt/own-source.ts";
import type { RunContext } from "../run/context.ts";
import type { Step } from "../run/journal.ts";
import type { Confinement, Enclosure, OpenStep } from "../run/step/enclosure.ts";
import { failure, outsideFault, RunEnded, type Verdict } from "../run/verdict.ts";
import { lendRepository, takeBackCommits } from "../run/worktree/private-repository.ts";
import { messageOf } from "../text/errors.ts";
import { namePaths } from "../text/words.ts";
import { canRefresh } from "./agent-login.ts";
import { lendSessions, lentSessionsOf, takeBackSessions } from "./agent-sessions.ts";
import { blame } from "./blame.ts";
import { cacheOf, leaveCache, removeUnusedCaches, useCache } from "./caches.ts";
import { mayOnlyRead, policyFor } from "./policy.ts";
import { lendProjectSettings, takeBackProjectSettings } from "./project-settings.ts";
import { variablesInside } from "./variables.ts";
import { explainFault, readReport } from "./wrapper/job.ts";
import { reportFileOf, sandboxed } from "./wrapper/launcher.ts";
import { removePlaceholders } from "./wrapper/placeholders.ts";

export const sandboxFor = (context: RunContext): Enclosure => ({
  confine: (step) => confine(context, step),
  release: (step) => release(context, step),
  close: () => close(context),
  judge: (verdict) => judge(context, verdict),
  abandon: () => takeBackProjectSettings(context),
  renewsLogin: (step, open) => renewsLogin(context, step, open),
});

function confine(context: RunContext, step: OpenStep): Confinement {
  const { harness, settings, paths } = context;
  const { agent } = step;
  // A symlink on the way to the step's folder may be hidden inside the sandbox.
  const cwd = canonical(step.cwd);
  const needs = agent && needsOf(agent, step.env, cwd, parsePlainToml);
  const readOnly = agent !== undefined && mayOnlyRead(agent, step.env.HARNESS_ROLE);

  const launcherFor: Confinement["launcherFor"] = async ({ argv, env, given }) => {
    const [program = ""] = argv;
    await removeUnusedCaches(paths.folder);
    useCache(cacheOf(paths.folder, harness.name), context.run.id);
    const tree = harness.worktree && (await lendRepository(context));
    const guards = needs
      ? [...needs.guards, ...(await lendProjectSettings(context, needs.projectHooks ?? [], cwd, env))]
      : [];
    const policy = await policyFor({
      ...{ harness, settings, paths, program, cwd, env, tree, readOnly },
      // A guessed one needs nothing of the checkout, and in a retry it runs the agent's install scripts.
      isSetUp: step.name === "worktree_setup" && !isGuessed(context.input, "worktree_setup"),
      projects: context.projects(),
      needs: needs && { ...needs, guards },
      given: agent && harness.introspect ? [...given, await ownSource()] : given,
    });
    if (statOf(context.folder.side)) policy.write.push(canonical(context.folder.side));
    if (needs && policy.agent) {
      policy.agent.sessions = await lendSessions(context, needs, argv);
      policy.agent.refusedAt = context.journal.recall(`${context.journal.steps.at(-1)?.name}-login`) ?? undefined;
    }
    return sandboxed(policy, canonical(context.folder.home));
  };
  return {
    env: { ...variablesInside(harness, step.env, needs), PWD: cwd },
    cwd,
    sessions: agent && lentSessionsOf(context),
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
    await removePlaceholders(context.paths.folder).catch(() => {});
    await takeBackSessions(context, step);
    takeBackProjectSettings(context);
    if (context.harness.worktree) await takeBackCommits(context);
  });
  if (fault === undefined || stopped || !exit?.code) return;
  step.didNothing = true;
  const message = `${explainFault(fault, tally.stderr)}. sandbox = false would run it unconfined`;
  // The task's own prompt or parameters may be more than the wrapper can be handed.
  throw new RunEnded((/E2BIG|list too long/i.test(message) ? failure : outsideFault)("sandbox", message));
}

/** A token may be revoked before its time. The CLI would then refresh it, which it cannot do inside. */
async function renewsLogin(
  { journal }: RunContext,
  { name, exit }: Step,
  { agent, env, cwd }: OpenStep,
): Promise<boolean> {
  const needs = agent && needsOf(agent, env, cwd, parsePlainToml);
  const refusedAt = await journal.once(`${name}-login`, () => (needs && canRefresh(needs) ? exit?.at : undefined));
  if (!refusedAt && needs?.hiddenLogin)
    journal.notes.add(`the sandbox hid ${needs.hiddenLogin}, or set sandbox = false`);
  return Boolean(refusedAt);
}

function noteBlocked({ findings, environment }: RunContext, addresses: string[]): void {
  if (addresses.length === 0) return;
  const all = [
    ...new Set([...(findings.blocked?.split(" ") ?? []), ...addresses.map((each) => environment.maskMessage(each))]),
  ];
  findings.blocked = all.join(" ");
}

/** Of the private HOME, only what a step made outside dot-folders stays with the run. */
async function close({ harness, run, paths, folder, journal }: RunContext): Promise<void> {
  const isOfPrograms = (path: string): boolean => path.startsWith(".") || path === "Library";
  const left = await plainFilesIn(folder.home, isOfPrograms);
  const unwanted = left.length > 0 ? namesIn(folder.home).filter(isOfPrograms) : [""];
  for (const name of unwanted) await removeFolder(join(folder.home, name)).catch(() => {});
  if (left.length > 0)
    journal.notes.add(
      `it wrote ${namePaths(left.map((name) => `~/${name}`))} in its private HOME, which is kept at ${folder.home}. sandbox.write would let it write in yours`,
    );
  await leaveCache(cacheOf(paths.folder, harness.name), run.id).catch(() => {});
}

function judge({ harness, findings, journal }: RunContext, ending: Verdict): Verdict {
  const failed = journal.steps.findLast(
    ({ name, exit, stopped, tally }) =>
      !/^(precondition|context|proof-.*)$/.test(name) && (exit?.code !== 0 || stopped || tally.error),
  );
  const { verdict, note } = blame(ending, {
    blocked: findings.blocked?.split(" ") ?? [],
    isUnwatched: Boolean(harness.sandbox?.byDefault) && !harness.check,
    output: failed && [failed.tally.stdout, failed.tally.stderr, ending.message].join("\n"),
  });
  if (note) journal.notes.add(note);
  return verdict;
}
