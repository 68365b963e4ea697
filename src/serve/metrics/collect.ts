/** The metrics, read from the store at each scrape, so that they include the runs of every process. */
import type { OneShot } from "../../config/model.ts";
import { OUTCOMES } from "../../model/run.ts";
import { heldUntil } from "../../queue/holds.ts";
import { poolOf, poolSizes, Room } from "../../queue/pools.ts";
import type { Snapshot } from "../../queue/transaction.ts";
import { DELAY_BOUNDS_MS, type SlotDelays } from "../../store/totals.ts";
import { SECOND } from "../../text/duration.ts";
import { localDay } from "../../text/time.ts";
import type { Metric, Sample } from "./exposition.ts";

const ENDINGS = OUTCOMES.filter((outcome) => outcome !== "queued" && outcome !== "running");

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function collect(snapshot: Snapshot, harnesses: OneShot[]): Metric[] {
  return [...ofHarnesses(snapshot, harnesses), ...ofPools(snapshot), slotDelay(snapshot.store.totals.slotDelays())];
}

function ofHarnesses({ store, now }: Snapshot, harnesses: OneShot[]): Metric[] {
  const totals = Map.groupBy(store.totals.ended(), (total) => total.harness);
  const active = Map.groupBy(store.runs.active(), (run) => `${run.outcome} ${run.harness}`);
  const holds = store.holds.all();
  const today = localDay(now);
  /** `valueFor` leaves a harness out with undefined. */
  const each = (valueFor: (harness: OneShot) => number | boolean | undefined): Sample[] =>
    harnesses.flatMap((harness) => {
      const value = valueFor(harness);
      return value === undefined ? [] : { labels: { harness: harness.name }, value: Number(value) };
    });
  // The zeros are there so that `increase` sees a harness's first failure.
  const endings = harnesses.flatMap(({ name }) =>
    ENDINGS.map((outcome) => ({
      labels: { harness: name, outcome },
      value: totals.get(name)?.find((total) => total.outcome === outcome)?.count ?? 0,
    })),
  );

  return [
    { name: "harness_runs_total", type: "counter", help: "Runs that have ended, by outcome.", samples: endings },
    {
      name: "harness_runs_running",
      type: "gauge",
      help: "Runs under way.",
      samples: each(({ name }) => active.get(`running ${name}`)?.length ?? 0),
    },
    {
      name: "harness_runs_queued",
      type: "gauge",
      help: "Runs, retries and events that wait to start, less the runs that are set for later.",
      samples: each(({ name }) => (active.get(`queued ${name}`)?.length ?? 0) + store.tasks.lineLength(name)),
    },
    {
      name: "harness_held",
      type: "gauge",
      help: "1 while a usage limit keeps the harness from starting.",
      samples: each((harness) => heldUntil(harness, holds, now) !== null),
    },
    {
      name: "harness_paused",
      type: "gauge",
      help: "1 while the harness is paused, by hand or by its failures.",
      samples: each(({ name }) => store.standings.get(name).paused !== null),
    },
    {
      name: "harness_cost_usd_total",
      type: "counter",
      help: "The known cost of the runs that have ended, in US dollars.",
      samples: each(({ name }) => sum(totals.get(name)?.map((total) => total.costUsd) ?? [])),
    },
    {
      name: "harness_cost_today_usd",
      type: "gauge",
      help: "The known cost since local midnight, with that of the runs under way, in US dollars.",
      samples: each(({ name }) => store.spend.of(today, name) ?? 0),
    },
    {
      name: "harness_last_success_timestamp_seconds",
      type: "gauge",
      help: "When the last success ended, as Unix time.",
      samples: each(({ name }) => {
        const freshness = store.alerts.freshness(name);
        return freshness?.succeeded ? freshness.since / SECOND : undefined;
      }),
    },
  ];
}

function ofPools({ store, settings }: Snapshot): Metric[] {
  const running = store.runs.running();
  const room = new Room(settings, running, () => true);
  const placed = Map.groupBy(
    running.filter((run) => !room.sharesPlace(run)),
    poolOf,
  );
  const sizes = [...poolSizes(settings)];
  return [
    {
      name: "harness_pool_places",
      type: "gauge",
      help: "The max_concurrent of this machine, and of each runner.",
      samples: sizes.map(([pool, value]) => ({ labels: { pool }, value })),
    },
    {
      name: "harness_pool_places_taken",
      type: "gauge",
      help: "The places that runs have taken.",
      samples: sizes.map(([pool]) => ({ labels: { pool }, value: placed.get(pool)?.length ?? 0 })),
    },
  ];
}

function slotDelay(delays: SlotDelays[]): Metric {
  const countUpTo = (ms: number): number => sum(delays.map(({ upToMs, count }) => (upToMs <= ms ? count : 0)));
  const bucket = (le: string, ms: number): Sample => ({ suffix: "_bucket", labels: { le }, value: countUpTo(ms) });
  return {
    name: "harness_slot_start_delay_seconds",
    type: "histogram",
    help: "How long after its slot a scheduled run started.",
    samples: [
      ...DELAY_BOUNDS_MS.map((ms) => bucket(`${ms / SECOND}`, ms)),
      bucket("+Inf", Infinity),
      { suffix: "_sum", value: sum(delays.map(({ sumMs }) => sumMs)) / SECOND },
      { suffix: "_count", value: countUpTo(Infinity) },
    ],
  };
}
