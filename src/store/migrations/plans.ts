import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { readJson, writeAtomically } from "../../platform/files.ts";

interface OldPlan {
  harness?: { workdir: string; runner?: unknown };
  input?: { reply?: { to: number; message: string } };
}

const NEWER_KEYS = { outerEnvFiles: [], guarded: false, hasOwnFolder: false, testPaths: null, allowFlags: [] };

/** Gives each run's plan its `continuation` and the newer keys. It only adds, so the earlier Harness can go on if a later migration fails. */
export function convertPlans(_handle: DatabaseSync, folder: string | null): void {
  const runs = folder && join(folder, "runs");
  if (!runs || !existsSync(runs)) return;
  for (const id of readdirSync(runs)) {
    const path = join(runs, id, "plan.json");
    // Format 1 had no plan: the harness stood in the journal.
    const old = readJson<OldPlan>(path) ?? readJson<OldPlan>(join(runs, id, "journal.json"));
    if (!old?.harness) continue;
    // A run from before there were runners cannot be carried on, and only its workdir is kept.
    const plan =
      old.harness.runner === undefined
        ? { harness: { workdir: old.harness.workdir } }
        : { ...old, harness: { ...old.harness, ...NEWER_KEYS }, continuation: continuationIn(old) };
    writeAtomically(path, JSON.stringify(plan));
  }
}

function continuationIn({ input }: OldPlan): object | null {
  if (!input?.reply) return null;
  const { to, message, ...earlier } = input.reply;
  const messages = [{ from: "user", text: message }];
  return { ...earlier, from: to, why: "message", ending: null, messages, earlierMessages: [], ticks: null };
}
