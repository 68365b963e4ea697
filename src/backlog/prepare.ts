/** All that adding tasks must find out from the repository and the config, before the queue is asked. */
import { basename, dirname, resolve } from "node:path";
import { refusesRoot } from "../agents/invocation.ts";
import { ADAPTERS, kindCalled, VENDOR_KINDS, type VendorKind } from "../agents/kinds.ts";
import type { Catalog } from "../config/catalog.ts";
import { tableFrom } from "../config/document.ts";
import { agentsOf, type OneShot, type Project } from "../config/model.ts";
import { isError, type Problem, topOf } from "../config/problem.ts";
import { kindIn } from "../config/read/shape.ts";
import { keysForTask, type PlainKeys, readAdded } from "../config/read/tasks.ts";
import { GitError, git, orElse } from "../git/git.ts";
import { findExecutable, inheritedEnvironment } from "../platform/executable.ts";
import { MIB, statOf } from "../platform/files.ts";
import { abbreviateHome, canonical, isWithin } from "../platform/paths.ts";
import { type Addition, backlogName } from "../queue/backlog.ts";
import { Refused } from "../queue/lookup.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { detect } from "./detect.ts";

export const LONGEST_TEXT = MIB;

export interface Wish {
  /** Any folder of the repository. */
  folder: string;
  texts: string[];
  agent?: string;
  model?: string;
  /** False runs them unconfined. */
  sandbox?: boolean;
}

export interface Surroundings {
  catalog: Catalog;
  /** The projects that are up. Any other's file may have been written by anybody. */
  served: Project[];
  store: Store;
}

/** Throws a `UserError` that says why no task can be added. */
export async function prepare(
  wish: Wish,
  around: Surroundings,
): Promise<Addition & { checkout: string; warnings: string[] }> {
  const { catalog, served, store } = around;
  const texts = wish.texts.map(checkedText);
  const { checkout, repository, branch } = await checkoutAt(wish.folder);
  if (isWithin(checkout, canonical(store.folder)))
    throw new Refused(
      `${abbreviateHome(checkout)} is a run's folder, which does not last. Add the task in your own checkout`,
    );
  const [project] = served
    .filter(({ path, tasks }) => tasks && isWithin(canonical(wish.folder), dirname(path)))
    .sort((a, b) => b.path.length - a.path.length);
  const { path: file, tasks: table } = project ?? catalog.main;
  if (table?.harness.error)
    throw new UsageError(`[tasks] in ${abbreviateHome(file)} has an error: ${table.harness.error}`);

  const written = table?.keys ?? {};
  const found = await detect(checkout);
  const hasProgram = (argv?: string[]): boolean =>
    !!argv?.[0] && !!findExecutable(argv[0], inheritedEnvironment(), repository);
  const isNamed = kindIn(tableFrom(written, topOf(file)));
  const agent = wish.agent === undefined ? (isNamed ? undefined : requireAgent(found.agent)) : agentCalled(wish.agent);
  const guesses = {
    worktree_setup: hasProgram(found.setup) && found.setup,
    check: hasProgram(found.check) && found.check,
  };
  const guessed = Object.entries(guesses).filter(([key, argv]) => argv && !(key in written));
  const asked = Object.entries({
    harness: agent,
    model: wish.model,
    sandbox: wish.sandbox === false ? false : undefined,
  });
  const keys = keysForTask(
    repository,
    Object.fromEntries(guessed) as PlainKeys,
    written,
    Object.fromEntries(asked.filter(([, value]) => value !== undefined)) as PlainKeys,
  );
  const settings = { repository, branch, file, keys, guessed: guessed.map(([key]) => key) };

  const problems: Problem[] = [];
  const name = backlogName(store, repository, (each) => catalog.get(each) !== undefined);
  const harness = readAdded(
    name,
    { ...settings, text: texts[0] ?? "" },
    { settings: catalog.settings, table },
    problems,
  );
  const error = problems.find(isError);
  if (error) throw new UsageError(`${error.message}. ${error.remedy}`);
  const [first] = agentsOf(harness);
  const isMissing = first && first.kind !== "command" && !harness.runner && !hasProgram([first.executable]);
  const missing = isMissing && `${first.executable} was not found on PATH. Install it, or choose another agent`;
  // One that the table names may be on the PATH of serve, or of the table's `env`.
  if (missing && wish.agent) throw new Refused(missing);
  const warnings = [...problems.map(({ message, remedy }) => `${message}. ${remedy}`), missing, refusalAsRoot(harness)];
  return { texts, settings, harness, checkout, warnings: warnings.filter((each) => typeof each === "string") };
}

function refusalAsRoot(harness: OneShot): string | undefined {
  if (process.getuid?.() !== 0 || harness.runner) return undefined;
  const env = { ...inheritedEnvironment(), ...harness.env };
  const agent = agentsOf(harness).find((each) => refusesRoot(each, env));
  const remedy = "Run Harness as an ordinary user, or set allowed_tools under [tasks]";
  return agent && `${agent.kind} refuses auto_accept as root, so its runs will fail. ${remedy}`;
}

function checkedText(text: string): string {
  if (oneLine(text) === "")
    throw new UsageError('the task has no text. Say what is to be done: harness add "Fix the login test"');
  if (text.includes("\0")) throw new UsageError("the task has a NUL character, so it is not text");
  if (text.length > LONGEST_TEXT)
    throw new UsageError(
      `the task is over the limit of ${LONGEST_TEXT / MIB} MiB. Commit the rest as a file, and name that`,
    );
  return text.trim().toWellFormed();
}

function agentCalled(word: string): VendorKind {
  const kind = VENDOR_KINDS.find((each) => each === kindCalled(word));
  if (kind) return kind;
  throw new UsageError(`there is no agent "${oneLine(word)}". Give one of: ${VENDOR_KINDS.join(", ")}`);
}

function requireAgent(found: VendorKind | undefined): VendorKind {
  if (found) return found;
  const programs = Object.values(ADAPTERS).map(({ executable }) => executable);
  throw new Refused(`no agent was found on PATH (${programs.join(", ")}). Install one, or name one under [tasks]`);
}

async function checkoutAt(folder: string): Promise<{ checkout: string; repository: string; branch: string }> {
  if (!statOf(folder)?.isDirectory()) throw new UsageError(`${abbreviateHome(folder)} is not a folder`);
  const ask = (args: string[], refusal: (said: string) => string): Promise<string> =>
    git(args, { cwd: folder }).catch((error) => {
      throw error instanceof GitError ? new Refused(refusal(error.message)) : error;
    });
  const outside = `${abbreviateHome(folder)} is not in a git repository. A task is added in the one that it is about`;
  const top = await ask(["rev-parse", "--show-toplevel"], (said) =>
    /not a git repository/.test(said) ? outside : said,
  );
  const shown = abbreviateHome(top);
  const head = await ask(
    ["symbolic-ref", "HEAD"],
    () => `${shown} is on no branch (detached HEAD). Switch to the branch that the work is meant for`,
  );
  const branch = head.replace(/^refs\/heads\//, "");
  await ask(
    ["rev-parse", "--verify", "HEAD"],
    () => `${branch} has no commit yet in ${shown}. Make one for the task to start from`,
  );
  const checkout = canonical(top);
  return { checkout, repository: await mainCheckout(checkout), branch };
}

/** A linked worktree may be removed before a task's turn, so the task belongs to the main checkout, if there is one. */
async function mainCheckout(cwd: string): Promise<string> {
  const folder = async (flag: string) => canonical(resolve(cwd, await git(["rev-parse", flag], { cwd })));
  const [own, common] = await Promise.all([folder("--git-dir"), folder("--git-common-dir")]);
  if (own === common || basename(common) !== ".git") return cwd;
  const isBare = (await git(["config", "--bool", "core.bare"], { cwd }).catch(orElse(""))) === "true";
  return isBare ? cwd : dirname(common);
}

/** Whether the checkout has changes that are in no commit, and that a task's worktree therefore lacks. */
export const hasUncommitted = (checkout: string): Promise<boolean> =>
  git(["--no-optional-locks", "status", "--porcelain"], { cwd: checkout, maxLength: 1 }).then(Boolean, () => false);
