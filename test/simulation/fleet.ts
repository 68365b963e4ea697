import { Catalog } from "../../src/config/catalog.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { failure, SUCCESS } from "../../src/run/verdict.ts";
import { HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";

// Among them are the times that DST skips or repeats, in zones that shift by an hour and by half an hour.
const SCHEDULES = [
  ...[
    "CRON_TZ=America/New_York 30 2 * * *",
    "CRON_TZ=America/New_York 30 1 * * *",
    "CRON_TZ=Europe/Berlin 0,30 2 * * 0",
  ],
  ...["CRON_TZ=Australia/Lord_Howe 15 2 * * *", "CRON_TZ=Europe/London 0 * 25-31 3,10 0", "0-40/20 0 9 * * 1"],
  ...[
    "@daily",
    "@daily",
    "0 9 * * 1-5",
    "0 */8 * * *",
    "@weekly",
    "0 0 1,15 * 5",
    "@every 17h",
    "@every 2d",
    "@every 31h7m",
  ],
];

/** Fifty harnesses of every temper, as a config that can be edited, and what their agents do. */
export class Fleet {
  #random;
  #tables;

  constructor(random) {
    const { pick, chance } = random;
    this.#random = random;
    this.#tables = Array.from({ length: 50 }, (_, index) => ({
      name: `h${index}`,
      present: true,
      keys: {
        harness: pick(["claude-code", "codex", "pi"]),
        prompt: "go",
        schedule: SCHEDULES[index % SCHEDULES.length],
        catch_up: chance(0.5),
        on_overlap: pick(["skip", "queue", "replace"]),
        retries: pick([0, 0, 2]),
        retry_delay: pick(["1m", "3h"]),
        pause_after: pick([0, 2, 5]),
        "env.ACCOUNT": pick(["a", "b"]),
        ...(chance(0.3) && { daily_cost_usd: 0.3 }),
        ...(chance(0.3) && { weekly_cost_usd: 0.9 }),
        ...(chance(0.4) && { "fallback.harness": "gemini" }),
        ...(index % 4 === 2 && { runs_on: "fleet", max_parallel: pick([1, 2, 3]) }),
        ...(index % 4 === 1 && { worktree: true, max_parallel: pick([2, 3]) }),
      },
    }));
  }

  edit() {
    const table = this.#random.pick(this.#tables);
    if (!table.present || this.#random.chance(0.2)) table.present = !table.present;
    else table.keys.schedule = this.#random.pick(SCHEDULES);
  }

  load() {
    const lines = [
      "[daemon]",
      "history = 0",
      "[budget]",
      "daily_cost_usd = 9",
      "weekly_cost_usd = 42",
      "[runner.fleet]",
      'image = "agents"',
      "max_concurrent = 3",
      "[notify]",
      'command = ["tell"]',
    ];
    for (const { name, keys } of this.#tables.filter((table) => table.present))
      lines.push(
        `[harness.${name}]`,
        ...Object.entries(keys).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
      );
    const config = "/simulated/harness.toml";
    const main = loadMain({ config, isDefault: false, isExplicit: true }, new Map([[config, lines.join("\n")]]));
    const error = main.problems.find((problem) => problem.severity === "error");
    if (error) throw new Error(error.message);
    return new Catalog(main);
  }

  /** How long an agent that starts now will take, and how it will end. */
  behaviour(harness, agent, now) {
    const { between, chance, pick } = this.#random;
    const takesMs = chance(0.003) ? between(HOUR, 30 * HOUR) : between(SECOND, 40 * SECOND);
    const findings = { costUsd: chance(0.1) ? null : between(1, 40) / 100 };
    if (chance(0.01)) {
      const limit = { agent, resetsAt: pick([undefined, now + between(MINUTE, 50 * HOUR)]) };
      return { takesMs, result: { verdict: { ...failure("usage_limit", "no more"), limit } } };
    }
    const fails = chance(harness.name.endsWith("7") ? 0.7 : 0.05);
    const verdict = fails ? failure(pick(["exit", "check", "needs_login"]), "it broke") : SUCCESS;
    return { takesMs, result: { verdict, findings, provenAgents: fails ? [] : [agent] } };
  }
}
