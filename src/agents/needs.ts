/** What each CLI needs in order to work inside a sandbox. */

import { join, resolve } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { entries, isObject, text } from "./json.ts";
import type { VendorKind } from "./kinds.ts";
import { readSettings, underHome } from "./settings.ts";

/** Paths are absolute, and one that ends in a slash is a folder. */
export interface Needs {
  /** Its provider's API, and where it refreshes a login. */
  hosts: string[];
  /** The variables that it inherits. */
  variables: RegExp;
  /** Its own folders. It sees only the parts that are named below, and what else it writes there vanishes. */
  folders: string[];
  /** Read-only: the settings that may name another host or variable, and then the rest. */
  settings: string[];
  read: string[];
  /** Its sessions and its login, which it must write. */
  state: string[];
  /** What lies in `state`, and yet would be run or obeyed later. */
  frozen?: string[];
  /** The file of a subscription's login that a refresh inside the sandbox would spend without saving the new one. */
  fragileLogin?: string;
}

/** The names under which the CLIs look for settings in a project. */
export const PROJECT_SETTINGS = [
  ...[
    ".claude/",
    ".codex/",
    ".gemini/",
    ".qwen/",
    ".pi/",
    ".opencode/",
    ".agents/",
    ".github/hooks/",
    ".github/copilot/",
  ],
  ...[".mcp.json", "opencode.json", "opencode.jsonc", "crush.json", ".crush.json"],
  // opencode exits when this is missing and cannot be written.
  ".opencode/.gitignore",
];

const within = (folder: string, names: string): string[] => names.split(" ").map((name) => join(folder, name));

/** For a CLI that serves many providers. */
const PROVIDER_HOSTS = ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "openrouter.ai"];
const providersAnd = (prefix: string): RegExp => new RegExp(`^(${prefix}|ANTHROPIC|OPENAI|GEMINI|OPENROUTER)_`);

export const NEEDS: Record<VendorKind, (env: Environment, cwd: string) => Needs> = {
  "claude-code"(env, cwd) {
    const folder = env.CLAUDE_CONFIG_DIR || underHome(env, ".claude");
    const project = join(folder, "projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"), "/");
    return {
      hosts: ["api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"],
      variables: /^(ANTHROPIC_|CLAUDE_|IS_SANDBOX$)/,
      folders: [folder],
      settings: within(folder, "settings.json"),
      read: [
        join(env.CLAUDE_CONFIG_DIR || underHome(env, ""), ".claude.json"),
        ...within(folder, "CLAUDE.md rules agents commands skills plugins hooks output-styles local"),
      ],
      state: [project, join(folder, ".credentials.json")],
      frozen: within(project, "memory/"),
    };
  },

  codex(env) {
    const folder = env.CODEX_HOME || underHome(env, ".codex");
    return {
      hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com"],
      variables: /^(OPENAI|CODEX)_/,
      folders: [folder],
      settings: within(folder, "config.toml"),
      read: within(folder, "AGENTS.md AGENTS.override.md hooks.json rules prompts skills agents plugins packages"),
      state: within(folder, "sessions/ auth.json"),
      fragileLogin: within(folder, "auth.json").find((path) => isObject(readSettings(path)?.tokens)),
    };
  },

  opencode(env) {
    const config = join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "opencode");
    const data = join(env.XDG_DATA_HOME || underHome(env, ".local/share"), "opencode");
    const cache = join(env.XDG_CACHE_HOME || underHome(env, ".cache"), "opencode");
    const state = join(env.XDG_STATE_HOME || underHome(env, ".local/state"), "opencode");
    return {
      hosts: [...PROVIDER_HOSTS, "opencode.ai", "models.dev"],
      variables: providersAnd("OPENCODE"),
      // Its snapshots are git repositories, each with a config.
      folders: [config, cache, state, ...within(data, "snapshot worktree repos")],
      settings: [...within(config, "opencode.json opencode.jsonc config.json"), env.OPENCODE_CONFIG ?? []].flat(),
      read: [
        ...within(config, "AGENTS.md agent agents command commands plugin plugins tool tools skill skills"),
        ...within(config, "package.json node_modules"),
        ...within(cache, "version packages node_modules bin"),
      ],
      state: [`${data}/`],
      frozen: within(data, "bin/"),
    };
  },

  gemini(env) {
    const folder = join(env.GEMINI_CLI_HOME || underHome(env, ""), ".gemini");
    return {
      hosts: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
      variables: /^(GEMINI_|GOOGLE_(API_KEY|GEMINI_|GENAI_|CLOUD_(PROJECT|LOCATION)))/,
      folders: [folder],
      settings: within(folder, "settings.json .env"),
      read: within(folder, "GEMINI.md google_accounts.json commands extensions skills agents policies"),
      state: within(folder, "tmp/ oauth_creds.json"),
      frozen: within(folder, "tmp/bin/"),
    };
  },

  pi(env, cwd) {
    const folder = resolve(cwd, (env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~/, underHome(env, "")));
    return {
      hosts: PROVIDER_HOSTS,
      variables: providersAnd("PI"),
      folders: [folder],
      settings: within(folder, "settings.json models.json"),
      // A key in auth.json may be a command to run.
      read: within(
        folder,
        "auth.json AGENTS.md SYSTEM.md APPEND_SYSTEM.md mcp.json extensions skills prompts bin git npm",
      ),
      state: within(folder, "sessions/"),
      fragileLogin: within(folder, "auth.json").find((path) =>
        entries(readSettings(path)).some(([, login]) => text(login?.type) === "oauth"),
      ),
    };
  },

  crush(env) {
    const config = join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "crush");
    const data = join(env.XDG_DATA_HOME || underHome(env, ".local/share"), "crush");
    return {
      hosts: [...PROVIDER_HOSTS, "catwalk.charm.sh"],
      variables: providersAnd("CRUSH"),
      folders: [config, data],
      settings: [join(config, "crush.json"), join(data, "crush.json")],
      read: [join(config, "skills"), join(data, "providers.json")],
      state: [],
    };
  },

  copilot(env) {
    const folder = env.COPILOT_HOME || underHome(env, ".copilot");
    return {
      hosts: ["api.github.com", "*.githubcopilot.com"],
      // Not GH_TOKEN or GITHUB_TOKEN, which can usually push.
      variables: /^COPILOT_/,
      folders: [folder],
      settings: within(folder, "config.json settings.json"),
      read: within(folder, "mcp-config.json copilot-instructions.md agents skills hooks"),
      state: within(folder, "session-state/"),
    };
  },

  qwen(env) {
    const folder = underHome(env, ".qwen");
    return {
      hosts: ["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "chat.qwen.ai", "portal.qwen.ai"],
      variables: /^(QWEN|OPENAI|DASHSCOPE)_/,
      folders: [folder],
      settings: within(folder, "settings.json .env"),
      read: within(folder, "QWEN.md commands extensions skills agents"),
      state: within(folder, "projects/ oauth_creds.json"),
    };
  },
};
