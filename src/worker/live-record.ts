import { setTimeout as sleep } from "node:timers/promises";
import { secretFilesOf } from "../config/model.ts";
import type { Findings, Run } from "../model/run.ts";
import { waitsFor } from "../queue/blocked.ts";
import { allowanceOf, bookSpend, runAllowance } from "../queue/budget.ts";
import { markBegun } from "../queue/claim.ts";
import { followersOf } from "../queue/events.ts";
import { covers, freeAt } from "../queue/holds.ts";
import { handedOver } from "../queue/news.ts";
import { noteQuota } from "../queue/quota.ts";
import type { Transaction } from "../queue/transaction.ts";
import type { LiveRecord } from "../run/assignment.ts";
import type { Control } from "../store/tasks.ts";
import { ifPossible } from "../text/errors.ts";
import { refreshBriefly } from "./review.ts";
import type { Transactor } from "./transactor.ts";

/** A run's way to its own record. A store that is locked, full or damaged must not keep a live process from being watched. */
export function openLiveRecord(transactor: Transactor, run: Run, shutdown: AbortSignal): LiveRecord {
  const { store, host, definitions } = transactor;
  let latest: Control | undefined = { run: run.id, owner: run.owner, stopRequest: null };
  // A reload may give the harness another account, which this run's agents do not use.
  const atStart = definitions.harnessFor(run);
  let unreported: Partial<Findings> | undefined;

  const read = (): typeof latest => {
    ifPossible(() => {
      latest = store.tasks.control(run.task);
    });
    return latest;
  };
  const isOwned = (): boolean => read()?.run === run.id && latest?.owner === host.owner;
  /** False when the store refused. A record that is no longer this process's is left alone. */
  const write = (change: (tx: Transaction, current: Run) => void): boolean => {
    try {
      transactor.transact((tx) => isOwned() && change(tx, store.runs.get(run.id) as Run));
      return true;
    } catch {
      return false;
    }
  };
  const report = (findings: Partial<Findings>): void => {
    const written = write((tx, current) =>
      store.runs.update(run.id, { ...findings, costUsd: bookSpend(tx, current, findings.costUsd) }),
    );
    unreported = written ? undefined : findings;
  };
  const stopRequest: LiveRecord["stopRequest"] = () => {
    // The watcher calls this several times a second, so findings that the store refused are retried here.
    if (unreported) report(unreported);
    return read()?.stopRequest ?? (shutdown.aborted ? "shutdown" : null);
  };
  /** Retries the write until the store accepts it. False when the run was asked to stop first. */
  const insist = async (change: Parameters<typeof write>[0]): Promise<boolean> => {
    while (!write(change)) {
      if (stopRequest()) return false;
      await sleep(100);
    }
    return true;
  };

  return {
    isOwned,
    report,
    stopRequest,
    markBegun: () => insist(markBegun),
    isHeld(agent, justMet) {
      const harness = definitions.harnessFor(run);
      if (!harness) return false;
      const holds = ifPossible(() => waitsFor(transactor.snapshot(), harness, run)) ?? [];
      return freeAt(harness, agent, holds) > host.now() || (!!justMet && covers(harness, justMet, agent));
    },
    noteQuota: (agent, windows) => !atStart || write((tx) => noteQuota(tx, atStart, agent, windows)),
    async handOver(...what) {
      const harness = definitions.harnessFor(run);
      if (harness) await insist((tx, current) => handedOver(tx, harness, current, ...what));
    },
    payload: () => store.payloads.get(store.tasks.get(run.task)?.payloadId ?? 0),
    hasFollowers: () => followersOf(definitions.harnesses, run.harness).length > 0,
    async earlierChanges() {
      await refreshBriefly(store, run.harness);
      const states = ["waiting", "rejected"] as const;
      return ifPossible(() => states.flatMap((state) => store.changes.latest(run.harness, state, run.task))) ?? [];
    },
    earlierRuns: (branch) => ({
      pullRequest: store.changes.waitingOf(run.task).find((each) => each.branch === branch)?.pullRequest ?? null,
      runs: store.runs.ofTask(run.task).filter(({ id }) => id !== run.id),
    }),
    secretFiles: () => secretFilesOf(definitions.harnesses, definitions.settings),
    sessionTotals: (id) => ifPossible(() => store.sessions.get(id)),
    allowance: (harness, spentUsd) =>
      ifPossible(() => allowanceOf(transactor.snapshot(), harness, spentUsd)) ?? runAllowance(harness, spentUsd),
  };
}
