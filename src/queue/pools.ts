/** This machine is one pool of places for runs, and each runner is another. */
import type { Settings } from "../config/model.ts";
import { LOCAL_POOL } from "../config/runner.ts";
import type { Run } from "../model/run.ts";

export const poolOf = ({ runner }: Pick<Run, "runner">): string => runner ?? LOCAL_POOL;

/** By pool, how many runs it has at once. */
export function poolSizes({ maxConcurrent, runners }: Settings): Map<string, number> {
  const sizes = new Map([[LOCAL_POOL, maxConcurrent]]);
  for (const runner of runners.values()) sizes.set(runner.name, runner.maxConcurrent);
  return sizes;
}

/** The places that are free, in each pool and under each harness's `max_parallel`, while runs are being started. */
export class Room {
  readonly #running: Map<number, Run>;
  readonly #free: Map<string, number>;
  readonly #taken = new Map<string, number>();

  /** A run for which `isLive` fails takes no place in its pool, but still one of its harness's. */
  constructor(settings: Settings, running: Run[], isLive: (run: Run) => boolean) {
    this.#running = new Map(running.map((run) => [run.id, run]));
    this.#free = poolSizes(settings);
    for (const run of running) this.take(run, isLive(run));
  }

  get fullPools(): string[] {
    return [...this.#free].flatMap(([pool, free]) => (free > 0 ? [] : pool));
  }

  get isFull(): boolean {
    return this.fullPools.length === this.#free.size;
  }

  takenBy(harness: string): number {
    return this.#taken.get(harness) ?? 0;
  }

  /** A runner that has left the settings, under a project that has not been loaded again, has no limit. */
  fits(run: Run, maxParallel: number): boolean {
    const hasPlace = (this.#free.get(poolOf(run)) ?? 1) > 0 || this.sharesPlace(run);
    return hasPlace && this.takenBy(run.harness) < maxParallel;
  }

  take(run: Run, inPool = true): void {
    this.#taken.set(run.harness, this.takenBy(run.harness) + 1);
    const free = this.#free.get(poolOf(run));
    if (free !== undefined && inPool && !this.sharesPlace(run)) this.#free.set(poolOf(run), free - 1);
  }

  /** A run that was started by another run of its pool shares the caller's place. Otherwise each could wait for the other. */
  sharesPlace(run: Run): boolean {
    const callerOf = ({ parent }: Run): Run | undefined => (parent === null ? undefined : this.#running.get(parent));
    for (let caller = callerOf(run); caller; caller = callerOf(caller)) if (caller.runner === run.runner) return true;
    return false;
  }
}
