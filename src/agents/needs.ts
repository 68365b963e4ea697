/** What each CLI needs in order to work inside a sandbox. */

import { join, resolve } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { pathsIn, statOf } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { text } from "./json.ts";
import type { VendorKind } from "./kinds.ts";
import type { Login, RefreshCommand } from "./login.ts";
import { readSettings, underHome } from "./settings.ts";

/** Paths are the user's own, and absolute. */
export interface Needs {
  /** Its providers' hosts, for an API key and for a subscription. */
  hosts: string[];
  /** An address that it calls once as it starts, and works without. */
  ownCall?: string;
  /** The variables that it inherits. */
  variables: RegExp;
  /** A step gets a new private folder for each, with a read-only link to every entry that `state` does not match. */
  folders: string[];
  state: RegExp;
  /** The variables that lead it to the first private folder, and to its sessions. Undefined removes one. */
  inside?(folder: string, sessions: string): Partial<Environment>;
  /** The settings that may name another host or variable, and then the rest of those that may name a program. */
  settings: string[];
  moreSettings?: string[];
  /** The names of a project's files that may have hooks. */
  projectHooks?: string[];
  /** What else it obeys. */
  read?: string[];
  /** Files that it rewrites. A step gets copies, without refresh tokens. */
  copies?: string[];
  login?: Login;
  /** A kind of login that the user may have and a step cannot get, with the remedy. */
  hiddenLogin?: string;
  /** The folder of its sessions. */
  sessions?: string;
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
const SUBSCRIPTION_HOSTS = ["chatgpt.com", "auth.openai.com", "*.githubcopilot.com"];
const providersAnd = (prefix: string): RegExp => new RegExp(`^(${prefix}|ANTHROPIC|OPENAI|GEMINI|OPENROUTER)_`);

/** codex refreshes a token in its last five minutes when it uses it, and any other only when told to. */
function refreshCodex(_provider: string, minutesLeft: number): RefreshCommand {
  const call =
    minutesLeft < 5
      ? { method: "account/rateLimits/read" }
      : { method: "account/read", params: { refreshToken: true } };
  const messages = [
    { id: 1, method: "initialize", params: { clientInfo: { name: "harness", version: "1" } } },
    { method: "initialized" },
    { id: 2, ...call },
  ];
  return { args: ["app-server"], input: messages.map((each) => `${JSON.stringify(each)}\n`).join(""), until: '"id":2' };
}

export const NEEDS: Record<VendorKind, (env: Environment, cwd: string) => Needs> = {
  "claude-code"(env, cwd) {
    const moved = env.CLAUDE_CONFIG_DIR;
    const folder = moved || underHome(env, ".claude");
    const sessions = join(folder, "projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"));
    const profile = env.ANTHROPIC_CONFIG_DIR || join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "anthropic");
    const account = join(moved || underHome(env, ""), ".claude.json");
    const login: Login = {
      file: join(folder, ".credentials.json"),
      keychain: `Claude Code-credentials${moved ? `-${sha256(moved).slice(0, 8)}` : ""}`,
      // It refreshes a token in its last five minutes, and one that is refused.
      refresh: () => ({ args: ["-p", "/usage", "--no-session-persistence", "--setting-sources="] }),
    };
    const hasKey = env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN || env.CLAUDE_CODE_OAUTH_TOKEN;
    return {
      hosts: [
        "api.anthropic.com",
        "mcp-proxy.anthropic.com",
        "platform.claude.com",
        "console.anthropic.com",
        "claude.ai",
      ],
      variables: /^(ANTHROPIC_|CLAUDE_|IS_SANDBOX$)/,
      folders: [folder],
      state:
        /^(\..*|projects|sessions|session-env|shell-snapshots|.*history.*|todos|tasks|teams|plans|debug|backups|.*cache.*|ide|statsig|telemetry|rm-guard)$/,
      // On macOS the variable also changes the name of the Keychain's item, so the real login is never asked for.
      inside: (own) => ({ CLAUDE_CONFIG_DIR: own }),
      settings: within(folder, "settings.json"),
      moreSettings: [account, ...within(folder, "plugins/known_marketplaces.json")],
      projectHooks: [".claude/settings.json", ".claude/settings.local.json"],
      read: [join(sessions, "memory")],
      copies: [account],
      login: hasKey ? { file: login.file } : login,
      hiddenLogin: statOf(profile) && `the Console profile in ${profile}. Give it ANTHROPIC_API_KEY`,
      sessions,
    };
  },

  codex(env) {
    const folder = env.CODEX_HOME || underHome(env, ".codex");
    const file = join(folder, "auth.json");
    return {
      hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com"],
      ownCall: "api.github.com:443",
      variables: /^(OPENAI|CODEX)_/,
      folders: [folder],
      state:
        /^(\.(?!env$).*|.*sessions|.*\.(sqlite.*|jsonl)|.*cache.*|app-server.*|log|tmp|shell_snapshots|installation_id|version\.json|secrets)$/,
      inside: (own) => ({ CODEX_HOME: own, CODEX_SQLITE_HOME: undefined }),
      settings: within(folder, "config.toml"),
      moreSettings: within(folder, "hooks.json"),
      projectHooks: [".codex/config.toml", ".codex/hooks.json"],
      copies: within(folder, ".credentials.json"),
      login: { file, refresh: refreshCodex },
      hiddenLogin: statOf(file) ? undefined : 'a login in the keyring. Set cli_auth_credentials_store = "file"',
      sessions: join(folder, "sessions"),
    };
  },

  opencode(env) {
    const config = join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "opencode");
    const data = join(env.XDG_DATA_HOME || underHome(env, ".local/share"), "opencode");
    const cache = join(env.XDG_CACHE_HOME || underHome(env, ".cache"), "opencode");
    const state = join(env.XDG_STATE_HOME || underHome(env, ".local/state"), "opencode");
    return {
      hosts: [...PROVIDER_HOSTS, ...SUBSCRIPTION_HOSTS, "opencode.ai", "models.opencode.ai", "models.dev"],
      variables: providersAnd("OPENCODE"),
      folders: [config, data, cache, state],
      state: /^(\.gitignore|.*\.db(-.*)?|log|storage|snapshot|worktree|repos|tool-output|plans|.*\.jsonl)$/,
      inside: (_, sessions) => ({ OPENCODE_DB: join(sessions, "opencode.db") }),
      settings: [...within(config, "opencode.json opencode.jsonc config.json"), env.OPENCODE_CONFIG ?? []].flat(),
      read: [
        ...within(underHome(env, ""), ".opencode .claude/CLAUDE.md .claude/skills"),
        env.OPENCODE_CONFIG_DIR ?? [],
      ].flat(),
      copies: within(data, "mcp-auth.json"),
      // It has no command that only refreshes.
      login: { file: join(data, "auth.json"), refresh: "inside" },
      sessions: data,
    };
  },

  gemini(env) {
    const folder = join(env.GEMINI_CLI_HOME || underHome(env, ""), ".gemini");
    const usesKey = /key|vertex/.test(text(readSettings(join(folder, "settings.json"))?.security?.auth?.selectedType));
    return {
      hosts: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
      variables: /^(GEMINI_|GOOGLE_(API_KEY|GEMINI_|GENAI_|CLOUD_(PROJECT|LOCATION)))/,
      folders: [folder],
      state: /^(tmp|history|state\.json|installation_id)$/,
      inside: () => ({ GEMINI_CLI_HOME: undefined }),
      settings: within(folder, "settings.json .env"),
      projectHooks: [".gemini/settings.json"],
      copies: within(folder, "google_accounts.json projects.json gemini-credentials.json mcp-oauth-tokens.json"),
      login: { file: join(folder, "oauth_creds.json"), refresh: usesKey ? undefined : "reusable" },
      sessions: join(folder, "tmp"),
    };
  },

  pi(env, cwd) {
    const folder = resolve(cwd, (env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~/, underHome(env, "")));
    const refresh = (provider: string, minutesLeft: number) => ({
      args: ["auth", "print-bearer-token", "--provider", provider, "--min-expiry", `${minutesLeft + 5}m`],
    });
    return {
      hosts: [...PROVIDER_HOSTS, ...SUBSCRIPTION_HOSTS],
      variables: providersAnd("PI"),
      folders: [folder],
      state: /^(sessions|.*\.log)$/,
      inside: () => ({ PI_CODING_AGENT_DIR: undefined, PI_CODING_AGENT_SESSION_DIR: undefined }),
      settings: within(folder, "settings.json models.json"),
      moreSettings: within(folder, "mcp.json"),
      copies: within(folder, "models-store.json"),
      login: { file: join(folder, "auth.json"), refresh, minutesAhead: 10 },
      sessions: join(folder, "sessions"),
    };
  },

  crush(env) {
    const config = join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "crush");
    const data = join(env.XDG_DATA_HOME || underHome(env, ".local/share"), "crush");
    return {
      hosts: [...PROVIDER_HOSTS, "catwalk.charm.sh"],
      ownCall: "api.github.com:443",
      variables: providersAnd("CRUSH"),
      folders: [config, data],
      state: /^projects\.json$/,
      settings: [join(config, "crush.json"), join(data, "crush.json")],
      copies: within(data, "crush.json providers.json"),
    };
  },

  copilot(env) {
    const folder = env.COPILOT_HOME || underHome(env, ".copilot");
    return {
      hosts: ["api.github.com", "*.githubcopilot.com"],
      // Not GH_TOKEN or GITHUB_TOKEN, which can usually push.
      variables: /^COPILOT_/,
      // It runs the newest version of itself that it finds in `pkg`.
      folders: [folder, join(env.XDG_CACHE_HOME || underHome(env, ".cache"), "copilot")],
      state: /^(session-.*|logs|pkg|.*history.*|mcp-oauth-config)$/,
      inside: () => ({ COPILOT_HOME: undefined, COPILOT_CACHE_HOME: undefined, COPILOT_PKG_CACHE_HOME: undefined }),
      settings: within(folder, "config.json settings.json"),
      moreSettings: [join(folder, "mcp-config.json"), ...pathsIn(join(folder, "hooks"))],
      copies: within(folder, "config.json settings.json"),
      hiddenLogin: "any login in `gh` or the keyring. Give it COPILOT_GITHUB_TOKEN",
      sessions: join(folder, "session-state"),
    };
  },

  qwen(env) {
    const folder = env.QWEN_HOME || underHome(env, ".qwen");
    return {
      hosts: ["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "chat.qwen.ai", "portal.qwen.ai"],
      variables: /^(QWEN|OPENAI|DASHSCOPE)_/,
      folders: [folder],
      state: /^(\.(?!env$).*|projects|tmp|debug|todos|extension-store|installation_id|.*\.jsonl)$/,
      inside: () => ({ QWEN_HOME: undefined }),
      settings: within(folder, "settings.json .env"),
      projectHooks: [".qwen/settings.json"],
      login: { file: join(folder, "oauth_creds.json"), refresh: "inside" },
      sessions: join(folder, "projects"),
    };
  },
};
