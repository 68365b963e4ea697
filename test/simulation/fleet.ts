import { Catalog } from "../../src/config/catalog.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { failure, outsideFault, overCap, SUCCESS } from "../../src/run/verdict.ts";
import { HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";
import { table } from "../support/toml.ts";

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

const COMMAND = { harness: undefined, command: ["tool"] };

/** The harnesses that are given input. They share one account, whose login may expire. */
const DESKS = [
  { worktree: true, retries: 2, retry_delay: "10m" },
  { worktree: true, max_parallel: 3, daily_cost_usd: 1.2 },
  { worktree: true, on_success: ["publish"], schedule: "@every 2d", retries: 1, "fallback.harness": "gemini" },
  { worktree: true, runs_on: "fleet", daily_cost_usd: 0.45 },
  { retries: 1, pause_after: 2, weekly_cost_usd: 3 },
  { schedule: "@daily", runs_on: "fleet", max_parallel: 2 },
  { ...COMMAND, worktree: true, retries: 2 },
  { ...COMMAND, after: ["desk0", "desk4"], max_queued: 3 },
];
const DESK = { harness: "codex", prompt: "go", "params.item": "none", max_queued: 12, "env.ACCOUNT": "desk" };

export const isDesk = ({ name }) => name.startsWith("desk");

/** Fifty scheduled harnesses of every temper and the desks, as a config that can be edited, and what their agents do. */
export class Fleet {
  loggedOutUntil = 0;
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
    this.#tables.push(
      ...DESKS.map((keys, index) => ({ name: `desk${index}`, present: true, keys: { ...DESK, ...keys } })),
    );
  }

  /** Takes the desk of that name out of the config, and puts every other back. */
  cut(name) {
    for (const table of this.#tables.filter(isDesk)) table.present = table.name !== name;
  }

  edit() {
    const table = this.#random.pick(this.#tables.filter((each) => !isDesk(each)));
    if (!table.present || this.#random.chance(0.2)) table.present = !table.present;
    else table.keys.schedule = this.#random.pick(SCHEDULES);
  }

  load() {
    const lines = [
      "[daemon]",
      "history = 0",
      "[budget]",
      "daily_cost_usd = 11",
      "weekly_cost_usd = 52",
      "[runner.fleet]",
      'image = "agents"',
      "max_concurrent = 3",
      "[notify]",
      'command = ["tell"]',
    ];
    const present = this.#tables.filter((each) => each.present);
    const isPresent = (name) => present.some((each) => each.name === name);
    for (const { name, keys } of present)
      lines.push(table(`harness.${name}`, { ...keys, after: keys.after?.filter(isPresent) }));
    const config = "/simulated/harness.toml";
    const main = loadMain({ config, isDefault: false, isExplicit: true }, new Map([[config, lines.join("\n")]]));
    const error = main.problems.find((problem) => problem.severity === "error");
    if (error) throw new Error(error.message);
    return new Catalog(main);
  }

  /** How long an agent that starts now will take, and how it will end. `allowance` is what it may spend. */
  behaviour(harness, agent, allowance, now) {
    const { between, chance, pick } = this.#random;
    const takesMs = chance(0.003)
      ? between(HOUR, 30 * HOUR)
      : between(SECOND, isDesk(harness) ? 2 * MINUTE : 40 * SECOND);
    const ending = (verdict, progress, findings = {}) => ({ takesMs, result: { verdict, progress, findings } });
    const costUsd = chance(0.1) ? null : between(1, 40) / 100;
    const hasAccount = agent.kind !== "command";
    if (hasAccount && chance(0.01)) {
      const limit = { agent, resetsAt: pick([undefined, now + between(MINUTE, 50 * HOUR)]) };
      return ending({ ...failure("usage_limit", "no more"), limit }, pick(["none", "work"]));
    }
    if (isDesk(harness)) {
      if (hasAccount && now < this.loggedOutUntil) return ending(outsideFault("needs_login", "logged out"), "none");
      if (chance(0.04)) return ending(outsideFault("spawn", "the disk is full"), pick(["none", "work", "publishing"]));
      if (costUsd > allowance?.leftUsd)
        return ending(overCap("used up", allowance.period), "work", { costUsd: allowance.leftUsd });
    }
    if (chance(harness.name.endsWith("7") && !isDesk(harness) ? 0.7 : isDesk(harness) ? 0.15 : 0.05))
      return ending(failure(pick(["exit", "check", isDesk(harness) ? "denied" : "needs_login"]), "it broke"), "work", {
        costUsd,
      });
    return { takesMs, result: { verdict: SUCCESS, progress: "work", findings: { costUsd }, provenAgents: [agent] } };
  }
}
