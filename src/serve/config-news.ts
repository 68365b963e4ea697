import type { Catalog } from "../config/catalog.ts";
import { headline, isError, type Problem } from "../config/problem.ts";
import { sha256 } from "../platform/native.ts";

/** Tells what is new in each load of the config, so that serve says nothing twice. */
export class ConfigNews {
  #problems: Problem[] = [];
  #digest = "";

  /** `changed` is whether what is in force differs, or an error has gone. */
  of(inForce: Catalog, problems: Problem[]): { fresh: Problem[]; changed: boolean } {
    const { harnesses, main, settings } = inForce;
    const known = new Set(this.#problems.map(headline));
    const digest = sha256(JSON.stringify([harnesses, main.profiles, settings, [...settings.prices]]));
    const changed = digest !== this.#digest || (this.#problems.some(isError) && !problems.some(isError));
    this.#problems = problems;
    this.#digest = digest;
    return { fresh: problems.filter((problem) => !known.has(headline(problem))), changed };
  }
}
