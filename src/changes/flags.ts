/** Finds each kind of flag but `check_weakened`, which is the proof's. */
import { join } from "node:path";
import { readEnvFile } from "../config/env-file.ts";
import type { Flag, FlagKind } from "../model/flags.ts";
import { namesIn, plainFilesIn } from "../platform/files.ts";
import type { RunContext } from "../run/context.ts";
import { secretsIn, type Variable } from "../run/secrets.ts";
import { readable } from "../run/worktree/files.ts";
import { listCommits } from "../run/worktree/history.ts";
import { namePaths, plural } from "../text/words.ts";
import { type BranchWork, grep, search } from "./branch-work.ts";

const MOST_PATHS = 100;
/** A shorter one, such as a test's password, may be in a file by chance. */
const SHORTEST_SECRET = 16;
const PLAIN_SETTING = /(^|_)(NAME|TITLE|MODEL|HOST|DOMAIN|BUCKET|REGION|EMAIL|FROM|ADDRESS|DATABASE|DB|DIR|PATH)$/;

const CI = /^(\.(github|gitea|forgejo)\/(workflows|actions)|\.circleci|\.buildkite|\.woodpecker|\.gitlab\/ci)\//;
const CI_FILE = /^((\.gitlab-ci|\.travis|\.drone|\.woodpecker|(azure|bitbucket)-pipelines)\.ya?ml|Jenkinsfile)$/;
const AGENTS = /(^|\/)\.(claude|codex|gemini|qwen|opencode|pi|github\/(copilot|hooks))(\/|$)/;
const SETTINGS = /(^|\/)(harness\.toml|\.mcp\.json|opencode\.jsonc?|\.?crush\.json)$/;

/** None when there are no paths. */
export const flagOn = (kind: FlagKind, paths: string[], message: (names: string) => string): Flag[] =>
  paths.length > 0 ? [{ kind, paths: paths.slice(0, MOST_PATHS), message: message(namePaths(paths)) }] : [];

export const MARKER = "^(<{7}|>{7}) ";

/** A line of `=` alone may underline a heading, and a fixture may keep the markers that the base gave it. */
export async function conflictMarkers({ tree, changes, moves }: BranchWork): Promise<Flag[]> {
  const sides = changes.flatMap(({ before, after }) => [before, after]);
  const markersIn = await search(tree.files, sides, ["-I", "-E"], [MARKER]);
  const earlier = new Map(changes.map(({ path, before }) => [path, markersIn(before).length]));
  const left = changes.filter(
    ({ path, after }) => markersIn(after).length > (earlier.get(moves.get(path) ?? path) ?? 0),
  );
  const paths = left.map(({ path }) => readable(path));
  return flagOn("conflict_markers", paths, (names) => `it left conflict markers in ${names}`);
}

/** A push sends every commit, so a secret counts even if a later one removes it. */
export async function secrets(context: RunContext, { tree, base }: BranchWork): Promise<Flag[]> {
  const { files, tip, site } = tree;
  const known = [...context.environment.secrets(), ...secretsOfCheckout(context, site.repository)]
    // git searches by the line, and the longest of a key's lines is not its heading.
    .map((secret) =>
      secret
        .split("\n")
        .reduce((longest, line) => (line.length > longest.length ? line : longest))
        .trim(),
    )
    .filter((secret) => secret.length >= SHORTEST_SECRET);
  if (known.length === 0) return [];
  const versions = await files.changesIn(await listCommits(files, [tip], [base]));
  const secretsAt = await search(
    files,
    versions.map(({ after }) => after),
    ["--text", "-F"],
    known,
  );
  const messages = await files.git(["rev-list", "--format=%B", tip, `^${base}`, "--"]);
  const said = known.filter((secret) => messages.includes(secret));
  const found = new Set([...said, ...versions.flatMap(({ after }) => secretsAt(after))]);
  if (found.size === 0) return [];

  const inBase = await grep(files, base, ["--text", "-F"], [...found]);
  const isNew = (secret: string): boolean => !inBase.includes(secret);
  const paths = [
    ...new Set(versions.filter(({ after }) => secretsAt(after).some(isNew)).map(({ path }) => readable(path))),
  ];
  const places = namePaths([...paths, ...(said.some(isNew) ? ["a commit's message"] : [])]);
  return places
    ? [{ kind: "secret", paths: paths.slice(0, MOST_PATHS), message: `it committed a secret, in ${places}` }]
    : [];
}

/** The checkout's `.env` files count as env files, but for their addresses and names, which code and docs have good reason to name. */
function secretsOfCheckout({ harness }: RunContext, repository: string): string[] {
  const variables = [...new Set([repository, harness.workdir])]
    .flatMap((folder) => namesIn(folder).flatMap((name) => (/^\.env(\.|$)/.test(name) ? join(folder, name) : [])))
    .flatMap((path): Variable[] => {
      try {
        return Object.entries(readEnvFile(path)?.variables ?? {});
      } catch {
        // Such as a virtual environment, which is a folder.
        return [];
      }
    });
  return secretsIn(
    variables.filter(([name, value]) => !value.includes("://") && !PLAIN_SETTING.test(name)),
    variables,
    harness,
  );
}

export function protectedFiles(changed: string[]): Flag[] {
  const paths = changed.filter((path) => [CI, CI_FILE, AGENTS, SETTINGS].some((each) => each.test(path))).map(readable);
  return flagOn("protected", paths, (names) => `it changes what steers CI, Harness or an agent: ${names}`);
}

/** `released` is a commit that the user has had published. Of a repository that has fetched nothing, nothing is known. */
export async function unpushed({ tree: { files }, base }: BranchWork, released: string[]): Promise<Flag[]> {
  if (!(await files.git(["for-each-ref", "--count=1", "refs/remotes"]))) return [];
  const commits = await listCommits(files, [base], ["--remotes", ...released]);
  if (commits.length === 0) return [];
  const paths = [...new Set((await files.changesIn(commits)).map(({ path }) => readable(path)))].slice(0, MOST_PATHS);
  const message = `it starts from ${plural(commits.length, "commit")} that no remote has, which would be published too`;
  return [{ kind: "unpushed", paths, message }];
}

export async function ignoredFiles({ folder }: RunContext): Promise<Flag[]> {
  const kept = `which no commit holds. They are kept in ${folder.ignored}`;
  return flagOn(
    "ignored_files",
    await plainFilesIn(folder.ignored),
    (names) => `it made the ignored ${names}, ${kept}`,
  );
}
