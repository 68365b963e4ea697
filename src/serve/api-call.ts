import { isObject, parseObject } from "../agents/json.ts";
import type { Harness, Profile } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import { MIB } from "../platform/files.ts";
import type { Keeper } from "../residents/keeper.ts";
import { UsageError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import type { Server } from "./server.ts";

export class NotFound extends UsageError {}
export class TooLarge extends UsageError {}

const LARGEST_BODY = 4 * MIB;

/** Past the limit the rest is read and dropped, so that the client gets to hear the refusal. */
export async function readRequestText(request: Request): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size <= LARGEST_BODY) chunks.push(chunk);
  }
  if (size > LARGEST_BODY) throw new TooLarge(`the request's body is over the limit of ${LARGEST_BODY / MIB} MiB`);
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The fields of a request's query and JSON body, checked as they are asked for. */
export class Call {
  readonly server: Server;
  /** What stands for `:name` or `:id` in the route. */
  readonly #name: string;
  readonly #fields: Record<string, unknown>;

  constructor(server: Server, name: string, query: URLSearchParams, body: string) {
    this.server = server;
    this.#name = name;
    const fields = parseObject(body || "{}");
    if (!fields) throw new UsageError("the request's body is not JSON, or not an object");
    this.#fields = { ...Object.fromEntries(query), ...fields };
  }

  harness(): Harness {
    const { catalog } = this.server.config;
    const otherwise = this.#name.includes("/") ? "Has its project had `harness up`?" : "See `harness list`.";
    const found = catalog.get(this.#name) ?? this.server.transactor.harnessNamed(this.#name);
    return found ?? this.#missing("harness", catalog.harnesses, otherwise);
  }

  keeper(): Keeper {
    const harness = this.harness();
    if (harness.mode === "resident") return this.server.residents.keeperOf(harness);
    throw new UsageError(`"${harness.name}" is a one-shot, which has no terminal`);
  }

  profile(): Profile {
    const { profiles } = this.server.config.catalog.main;
    const profile = profiles.find((each) => each.name === this.#name);
    return profile ?? this.#missing("profile", profiles, "See `harness profiles`.");
  }

  run(): Run {
    const run = /^\d+$/.test(this.#name) && this.server.store.runs.get(Number(this.#name));
    if (run) return run;
    throw new NotFound(`there is no run ${this.#name}`);
  }

  /** Refuses any other field, which may be a misspelt one. */
  allowOnly(fields: string[]): void {
    const other = Object.keys(this.#fields).find((field) => !fields.includes(field));
    if (other !== undefined) throw new UsageError(`"${other}" is not a field. The fields are ${fields.join(", ")}`);
  }

  has(field: string): boolean {
    return (this.#fields[field] ?? null) !== null;
  }

  flag(field: string): boolean | undefined {
    const value = this.#fields[field];
    if (value === undefined || typeof value === "boolean") return value;
    // As a query spells it.
    if (value === "true" || value === "false") return value === "true";
    throw new UsageError(`${field} must be true or false`);
  }

  text(field: string, fallback?: string): string {
    const value = this.#fields[field] ?? fallback;
    if (typeof value === "string") return value;
    throw new UsageError(`${field} must be a string`);
  }

  optionalText(field: string): string | undefined {
    return this.has(field) ? this.text(field) : undefined;
  }

  /** An object whose values are strings, or numbers that stand for them. */
  texts(field: string): Record<string, string> {
    const value = this.#fields[field] ?? {};
    const entries = isObject(value) ? Object.entries(value) : undefined;
    if (entries?.every(([, each]) => typeof each === "string" || Number.isSafeInteger(each)))
      return Object.fromEntries(entries.map(([name, each]) => [name, String(each)]));
    throw new UsageError(`${field} must be an object of strings`);
  }

  time(field: string): number | undefined {
    if (!this.has(field)) return undefined;
    const text = this.text(field);
    const time = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/i.test(text) ? Date.parse(text) : Number.NaN;
    if (Number.isNaN(time)) throw new UsageError(`${field} must be an RFC 3339 time, such as 2026-03-08T09:00:00Z`);
    return time;
  }

  wholeNumber(field: string, least: number, most = Number.MAX_SAFE_INTEGER): number | undefined {
    const value = this.#fields[field];
    if (value === undefined) return undefined;
    if (/^\d+$/.test(String(value)) && Number(value) >= least && Number(value) <= most) return Number(value);
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
    throw new UsageError(`${field} must be a whole number, ${range}`);
  }

  #missing(kind: string, known: { name: string }[], otherwise: string): never {
    const names = known.map((each) => each.name);
    throw new NotFound(`serve has no ${kind} "${this.#name}". ${didYouMean(this.#name, names) ?? otherwise}`);
  }
}
