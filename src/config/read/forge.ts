import { inheritedEnvironment } from "../../platform/executable.ts";
import type { Table } from "../document.ts";
import { readFields, type TableContext } from "../fields.ts";
import { FORGE_KEYS, type ForgeSettings, GITHUB } from "../forge.ts";
import { URL_VARIABLE } from "../value-types.ts";
import { FileChecks } from "./file-checks.ts";

const HOST = /^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i;
const SHORTEST_POLL_MS = 100;

/** `tables` is `[forge]`. github.com is among the result, with or without a table. */
export function readForges(tables: Table | undefined, context: TableContext): ForgeSettings[] {
  const forges: ForgeSettings[] = [];
  const remedy = 'Write [forge."HOST"], with the host in quotes. Declare a harness of this name as [harness.forge].';
  for (const [host, { value, keyPlace: place }] of tables ?? []) {
    if (!(value instanceof Map) || !HOST.test(host) || [...value.values()].some((each) => each.value instanceof Map))
      context.report.error({ ...place, excerpt: null }, `"${host}" is not the table of a forge's host`, remedy);
    else forges.push(readForge(host.toLowerCase(), value, { ...context, place }));
  }
  return forges.some(({ host }) => host === GITHUB) ? forges : [...forges, readForge(GITHUB, undefined, context)];
}

function readForge(host: string, table: Table | undefined, context: TableContext): ForgeSettings {
  const { values, has, at } = readFields(FORGE_KEYS, table, context);
  const { report } = context;
  const { env_file: envFiles = [] } = values;
  if (!has("kind") && host !== GITHUB)
    report.error(at("kind"), `the forge ${host} needs kind`, 'Set kind = "gitea", for Forgejo too, or "github".');
  if (values.poll < SHORTEST_POLL_MS) report.error(at("poll"), "poll is too short", 'Set one such as "1m".');
  if (has("env_file") && !has("token"))
    report.error(at("env_file"), "env_file has no effect without token", 'Set token = "${NAME}", with a name from it.');

  const ifMissing = { severity: "warning", remedy: "Create it." } as const;
  const inFiles = new FileChecks().envFiles(envFiles, { place: at("env_file"), report }, ifMissing);
  const variables = new Map([has("token") ? inheritedEnvironment() : {}, ...inFiles].flatMap(Object.entries));
  const names = [...(values.token?.matchAll(URL_VARIABLE) ?? [])].map(([, name = ""]) => name);
  // No error, since a shell that only lists tasks may lack what serve has.
  const unset = names.find((name) => !variables.get(name)) ?? null;
  const token = values.token?.replace(URL_VARIABLE, (_, name: string) => variables.get(name) ?? "").trim();
  return {
    host,
    kind: values.kind ?? "github",
    token: (unset === null && token) || null,
    unset,
    secretFiles: [...envFiles, ...(token && names.length === 0 ? [context.place.file] : [])],
    pollMs: values.poll,
    trusted: values.trusted ?? [],
  };
}
