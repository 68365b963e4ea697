import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ADAPTERS, installedAgents, kindCalled, VENDOR_KINDS, type VendorKind } from "../agents/kinds.ts";
import type { Locations } from "../config/locations.ts";
import type { OneShot, Settings } from "../config/model.ts";
import { loadMain } from "../config/read/load.ts";
import { writeAtomically } from "../platform/files.ts";
import { trigger } from "../queue/commands.ts";
import { Store } from "../store/store.ts";
import { UsageError, UserError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { fillBlanks } from "../text/words.ts";
import { recentRuns } from "../view/recent-runs.ts";
import { runView } from "../view/run-view.ts";
import instructions from "./ask.md" with { type: "text" };
import { survey } from "./client/survey.ts";
import { type Context, FREE_TEXT_OUTPUT, type Kit } from "./program/verb.ts";
import { runInForeground } from "./run/run-here.ts";

export function declare({ verb, act }: Kit): void {
  verb("ask", "ask your agent about Harness, your config and your runs", '"why did nightly fail?"')
    .argument("<question...>", "what you want to know")
    .configureOutput(FREE_TEXT_OUTPUT)
    .option("--agent <kind>", "which agent; the first one installed when left out")
    .option("--model <model>", "the model, as that agent names it")
    .action(act(ask));
}

async function ask(context: Context, words: string[], options: { agent?: string; model?: string }): Promise<number> {
  const text = words.join(" ");
  if (text.trim() === "") throw new UsageError("the question is blank");
  const folder = mkdtempSync(join(tmpdir(), "harness-ask-"));
  try {
    const { harness, settings } = await buildHarness(context.locations, { ...options, text }, folder);
    // A store of its own, since the answer may quote the config's secrets and must stay out of the real history.
    const locations = { ...context.locations, state: join(folder, "state") };
    const definitions = {
      settings,
      harnesses: [harness],
      projects: [],
      oneShot: () => harness,
      harnessFor: () => harness,
    };
    return await runInForeground(
      { ...context, locations },
      { harness, definitions, fire: (tx) => trigger(tx, harness) },
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const RUNS_SHOWN = 20;
const SUITABLE_AGENTS = VENDOR_KINDS.filter((kind) => ADAPTERS[kind].systemPrompt);

interface Question {
  text: string;
  agent?: string;
  model?: string;
}

/** The named agent, or else the first one installed that takes a system prompt and has a read-only mode. */
function agentToAsk(named: string | undefined): VendorKind {
  const kind =
    named === undefined
      ? installedAgents().find((each) => SUITABLE_AGENTS.includes(each))
      : SUITABLE_AGENTS.find((each) => each === kindCalled(named));
  if (kind) return kind;
  const needs = `ask needs an agent with a system-prompt channel and a read-only mode: ${SUITABLE_AGENTS.join(", ")}`;
  throw named === undefined
    ? new UserError(`${needs}. None is on PATH`)
    : new UsageError(`${needs}. ${didYouMean(named, SUITABLE_AGENTS) ?? ""}`.trim());
}

/** An ordinary one-shot that asks the question. A read-only agent may have no shell, so the history is given as a file. */
async function buildHarness(
  locations: Locations,
  question: Question,
  folder: string,
): Promise<{ harness: OneShot; settings: Settings }> {
  const agent = agentToAsk(question.agent);
  const { status, harnesses, problems } = await survey(locations);
  const store = Store.peek(locations.state);
  // By harness, so that one that runs every minute does not crowd out one that runs nightly.
  const runs = harnesses
    .flatMap(({ name }) => recentRuns(store, { harness: name, limit: RUNS_SHOWN }).runs)
    .concat(recentRuns(store, { limit: RUNS_SHOWN }).runs)
    .map((run) => [run.id, { ...runView(run), folder: run.hasFolder ? store.runFolder(run.id).path : null }] as const);
  const history = join(folder, "history.json");
  const latest = [...new Map(runs).values()].sort((a, b) => b.id - a.id);
  writeAtomically(history, JSON.stringify({ serving: status !== null, problems, harnesses, runs: latest }, null, 2));
  const blanks: Record<string, string> = { config: locations.config, history };
  writeAtomically(join(folder, "question.md"), `${fillBlanks(instructions, blanks)}${question.text}\n`);

  const config = join(folder, "harness.toml");
  writeAtomically(
    config,
    `[harness.ask]\nharness = "${agent}"\nprompt_file = "question.md"\nintrospect = true\nallow_denials = true\n`,
  );
  const loaded = loadMain({ config, isDefault: false, isExplicit: true });
  const harness = loaded.harnesses[0] as OneShot;
  return {
    harness: { ...harness, agent: { ...harness.agent, model: question.model ?? null, readOnly: true } },
    settings: loaded.settings,
  };
}
