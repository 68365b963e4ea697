/** Keeps a step's copy of its agent's login fresh, from outside the sandbox. */

import { spawn, spawnSync } from "node:child_process";
import { constants, fstatSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../agents/adapter.ts";
import { parseObject } from "../agents/json.ts";
import {
  type Grant,
  grantsIn,
  isDue,
  keychainCommand,
  type Login,
  loginForStep,
  type RefreshCommand,
  refreshedTokens,
} from "../agents/login.ts";
import type { OwnNeeds } from "../agents/own-needs.ts";
import type { Environment } from "../platform/executable.ts";
import {
  MIB,
  makePrivateFolder,
  openFile,
  PRIVATE_FILE,
  readJson,
  statOf,
  writeAtomically,
} from "../platform/files.ts";
import { takeTurn } from "../platform/lock.ts";
import { canonical } from "../platform/paths.ts";
import { endTagged, TAG_VARIABLE } from "../platform/process-tree.ts";
import { waitAtMost } from "../platform/wait.ts";
import { MINUTE, SECOND } from "../text/duration.ts";

export interface Sharing {
  model: string | null;
  outside: { program?: string; PATH: string };
  refusedAt?: number;
  /** For the CLI, when it is run outside. */
  env: Environment;
  /** Every refresh is made under this lock, since two at once would spend the same token. */
  lock: string;
}

/** How long a refresh may take, and how long one that failed is not tried again. */
const PATIENCE = 30 * SECOND;

function readLogin(login: Login): Json {
  const [program, ...args] = keychainCommand(login, process.platform) ?? [];
  const item = program && spawnSync(program, args, { encoding: "utf8", timeout: PATIENCE }).stdout;
  return parseObject(item || "") ?? readJson<Json>(login.file) ?? {};
}

export const canRefresh = ({ login, agent }: OwnNeeds): boolean =>
  login?.refresh !== undefined && grantsIn(readLogin(login), agent.model).length > 0;

/** Writes the copy, and follows the login until the function that it returns is called. */
export async function shareLogin(login: Login, copy: string, sharing: Sharing): Promise<() => Promise<void>> {
  const { refresh } = login;
  const env = { ...sharing.env, PATH: sharing.outside.PATH };
  const isUnchanged = (statOf(login.file)?.mtimeMs ?? 0) < (sharing.refusedAt ?? 0);
  const refused = isUnchanged ? JSON.stringify(readLogin(login)) : undefined;
  const isRefused = (real: Json): boolean => JSON.stringify(real) === refused;
  const dueIn = (real: Json): Grant[] =>
    grantsIn(real, sharing.model).filter((grant) => isRefused(real) || isDue(login, grant, Date.now()));
  let [handed, nextTry] = ["{}", 0];
  let lent: Grant[] = [];

  async function refreshOutside(): Promise<void> {
    const { program } = sharing.outside;
    if (typeof refresh !== "function" || !program || Date.now() < nextTry || dueIn(readLogin(login)).length === 0)
      return;
    makePrivateFolder(dirname(sharing.lock));
    await takeTurn(sharing.lock, async () => {
      for (const { provider, endsAt } of dueIn(readLogin(login)))
        await runToItsEnd(program, refresh(provider, Math.ceil(Math.max(0, endsAt - Date.now()) / MINUTE)), env);
    });
    nextTry = Date.now() + PATIENCE;
  }

  /** A grant that has changed outside meanwhile wins. */
  function takeBack(): void {
    if (refresh !== "inside" || lent.length === 0) return;
    const [real, theirs] = [readLogin(login), readCopy(copy)];
    const before = JSON.stringify(real);
    for (const grant of grantsIn(real, sharing.model))
      if (lent.some(({ tokens }) => JSON.stringify(tokens) === JSON.stringify(grant.tokens)))
        Object.assign(grant.tokens, refreshedTokens(grant, theirs));
    if (JSON.stringify(real) !== before) writeAtomically(canonical(login.file), JSON.stringify(real, null, 2));
  }

  function handIn(): void {
    const real = readLogin(login);
    // The CLI may be rewriting the file.
    if (Object.keys(real).length === 0) return;
    lent = refresh === "reusable" ? grantsIn(real, null) : refresh === "inside" ? dueIn(real) : [];
    const text = loginForStep(real, lent, isRefused(real));
    if (text !== handed) writeCopy(copy, text);
    handed = text;
  }

  await refreshOutside();
  handIn();
  const ending = new AbortController();
  const pause = keychainCommand(login, process.platform) ? 5 * SECOND : 200;
  const following = (async () => {
    while (await sleep(pause, true, { signal: ending.signal }).catch(() => false))
      await refreshOutside()
        .then(takeBack)
        .then(handIn)
        .catch(() => {});
  })();
  return async () => {
    ending.abort();
    await following.then(takeBack).catch(() => {});
  };
}

/** Orphaned and under a tag of its own, so that stopping the step does not end it between spending a token and saving the next. */
async function runToItsEnd(program: string, { args, input, until }: RefreshCommand, env: Environment): Promise<void> {
  const tag = crypto.randomUUID();
  const script = until ? '{ printf %s "$0"; sleep 60; } | "$@" &' : '"$@" &';
  const { stdout } = spawn("/bin/sh", ["-c", script, input ?? "", program, ...args], {
    ...{ cwd: "/", env: { ...env, [TAG_VARIABLE]: tag }, detached: true },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const ended = new Promise((resolve) => {
    stdout.on("close", resolve).on("data", (data: Buffer) => until && data.includes(until) && resolve(undefined));
  });
  await waitAtMost(PATIENCE, ended);
  await endTagged(tag);
}

/** The step may have put a symlink or a pipe there. Throws while the CLI is rewriting it. */
function readCopy(path: string): Json {
  using file = openFile(path, constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = fstatSync(file.fd);
  return stats.isFile() && stats.size < MIB ? JSON.parse(readFileSync(file.fd, "utf8")) : {};
}

function writeCopy(path: string, text: string): void {
  // On macOS a step can replace the very folder that it is granted.
  if (canonical(dirname(path)) !== dirname(path)) return;
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, text, { mode: PRIVATE_FILE, flag: "wx" });
  renameSync(draft, path);
}
