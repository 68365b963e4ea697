/** Which values are masked. A secret is masked everywhere; any other value of `env` only where Harness shows or records text. */

import { dirname } from "node:path";
import { NEEDS } from "../agents/needs.ts";
import type { Harness } from "../config/model.ts";
import { agentsOf } from "../config/model.ts";
import type { Environment } from "../platform/executable.ts";
import { readJson, statOf } from "../platform/files.ts";
import { SHORTEST_SECRET } from "../platform/mask.ts";
import { expandHome } from "../platform/paths.ts";
import type { PlannedHarness } from "./plan.ts";

/** Variables whose values are ordinary words and paths, which masking would take out of every answer. */
const NEVER_SECRET = new Set(
  `TZ LANG LANGUAGE TERM COLORTERM SHELL EDITOR VISUAL PAGER USER LOGNAME HOME TMPDIR
  PATH MANPATH LD_LIBRARY_PATH NODE_PATH PYTHONPATH GOPATH GOROOT JAVA_HOME CARGO_HOME VIRTUAL_ENV
  NODE_ENV APP_ENV RAILS_ENV RACK_ENV MIX_ENV FLASK_ENV LOG_LEVEL RUST_LOG AWS_REGION AWS_DEFAULT_REGION
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`.split(/\s+/),
);
const NEVER_SECRET_FAMILIES = /^(LC|XDG)_/;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL/i;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/g;

export type Variable = [name: string, value: string];
type PlainNames = Pick<Harness, "plainEnv">;

/** The values that are long enough to mask, and not declared to be plain. */
export function maskableIn(variables: Variable[], { plainEnv }: PlainNames): string[] {
  const isPlain = (name: string): boolean =>
    NEVER_SECRET.has(name) || NEVER_SECRET_FAMILIES.test(name) || plainEnv.includes(name);
  return variables.flatMap(([name, value]) => (value.length < SHORTEST_SECRET || isPlain(name) ? [] : value));
}

/** Every value of an env file is a secret. One of the `others` is when its name says so, and so is the password in a URL. */
export function secretsIn(fromFiles: Variable[], others: Variable[], harness: PlainNames): string[] {
  const whole = maskableIn([...fromFiles, ...others.filter(([name]) => SECRET_NAME.test(name))], harness);
  const urls = maskableIn([...fromFiles, ...others], harness).flatMap((value) => [...value.matchAll(URL_PASSWORD)]);
  return [...whole.filter((value) => !isPath(value)), ...urls.map(([, password = ""]) => password)];
}

/** A key in base64 may begin with a slash too, so the file or its folder must exist. */
function isPath(value: string): boolean {
  const path = expandHome(value);
  return path.startsWith("/") && [path, dirname(path)].some((each) => each !== "/" && statOf(each));
}

/** The files in which the harness's agents keep their logins. */
export function loginFiles(harness: PlannedHarness, env: Environment): string[] {
  return agentsOf(harness).flatMap(
    ({ kind }) => (kind !== "command" && NEEDS[kind](env, harness.workdir).login?.file) || [],
  );
}

/** The tokens in those files, as they are now. */
export const loginTokens = (files: string[]): string[] =>
  files.flatMap((file) => (statOf(file)?.isFile() ? tokensIn(readJson(file)) : []));

function tokensIn(value: unknown, name = ""): string[] {
  if (typeof value === "string")
    return /(token|key|secret|access|refresh)$/i.test(name) && !/^last/.test(name) ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => tokensIn(inner, key));
}
