/** What codex's own config files say, and what must be kept of that when a setting is overridden. */
import { join, resolve } from "node:path";
import { MIB, readText, statOf } from "../../platform/files.ts";
import { canonical } from "../../platform/paths.ts";
import type { Json, Request } from "../adapter.ts";
import { extractOption } from "../arguments.ts";
import { text } from "../json.ts";
import { foldersUpFrom, readSettings, underHome } from "../settings.ts";

const KEY = "developer_instructions";
const ASSIGNMENT = new RegExp(`^${KEY}\\s*=\\s*`);

/** The user's extra arguments, with the system prompt. `-c` replaces a setting, so theirs is repeated after ours. */
export function withSystemPrompt(request: Request): string[] {
  const { systemPrompt, extraArgs, parseToml } = request;
  if (!systemPrompt) return extraArgs;
  const { values, rest } = extractOption(extraArgs, ["-c", "--config"], (value) => ASSIGNMENT.test(value));
  const override = values.at(-1);
  const theirs = override
    ? (parseToml(override)?.[KEY] ?? override.replace(ASSIGNMENT, ""))
    : settingsInForce(request).find((settings) => settings?.[KEY] !== undefined)?.[KEY];
  const merged = [systemPrompt.text, text(theirs)].filter(Boolean).join("\n\n");
  return ["-c", `${KEY}=${JSON.stringify(merged)}`, ...rest];
}

/** The config files that codex will load, the one that wins first. A project that is not trusted has no say. */
export function settingsInForce({
  cwd,
  env,
  extraArgs,
  parseToml,
}: Pick<Request, "cwd" | "env" | "extraArgs" | "parseToml">): (Json | undefined)[] {
  const load = (path: string) => readSettings(path, parseToml);
  const codexHome = env.CODEX_HOME || underHome(env, ".codex");
  const user = extraArgs.includes("--ignore-user-config") ? undefined : load(join(codexHome, "config.toml"));
  const profiles = extractOption(extraArgs, ["-p", "--profile"]).values;

  const project = projectAround(canonical(cwd));
  const trust = project.names.map((name) => text(user?.projects?.[name]?.trust_level)).find(Boolean);
  const trusted = extraArgs.includes("--trust") || trust === "trusted" ? project.folders : [];
  return [
    ...trusted.map((folder) => load(join(folder, ".codex/config.toml"))),
    ...profiles.map((name) => load(join(codexHome, `${name}.config.toml`))),
    user,
  ];
}

/** The folders from `cwd` up to the root of its repository, and the paths under which trust in them may be recorded. */
function projectAround(cwd: string): { folders: string[]; names: string[] } {
  const folders = foldersUpFrom(cwd);
  const root = folders.find((folder) => statOf(join(folder, ".git")));
  if (!root) return { folders: [cwd], names: [cwd] };
  return { folders: folders.slice(0, folders.indexOf(root) + 1), names: [root, mainCheckout(root)] };
}

/** A linked worktree is trusted when the checkout that it belongs to is. */
function mainCheckout(root: string): string {
  const link = join(root, ".git");
  const match = statOf(link)?.isFile() ? /^gitdir: (.+)\/\.git\/worktrees\//.exec(readText(link, MIB)) : null;
  return resolve(root, match?.[1] ?? ".");
}
