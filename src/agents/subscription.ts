/** Whether a CLI will work on a flat subscription, by its own files. One that is in doubt is taken to be billed by the token. */
import { join } from "node:path";
import type { Json, Request } from "./adapter.ts";
import { settingsInForce } from "./codex/settings.ts";
import { type Agent, providerOf } from "./invocation.ts";
import { entries, isObject, text } from "./json.ts";
import { adapterOf } from "./kinds.ts";
import { agentFolder } from "./pi/settings.ts";
import { readSettings, underHome } from "./settings.ts";

/** Throws for a file that cannot be read. */
export function isOnSubscription(agent: Agent, around: Pick<Request, "cwd" | "env" | "parseToml">): boolean {
  const request = { ...around, extraArgs: agent.extraArgs };
  const { env } = request;
  const hasKey = adapterOf(agent.kind)?.billingVariables.some((name) => env[name]);
  const read = (folder: string | undefined, usual: string, name: string): Json | undefined =>
    readSettings(join(folder || underHome(env, usual), name));
  const hasAuthType = (settings: Json | undefined, type: string): boolean =>
    !hasKey && text(settings?.security?.auth?.selectedType) === type;
  // These keep a login for each provider. With no provider named, any of them may be the one in use.
  const allAreOauth = (file: Json | undefined): boolean => {
    const provider = providerOf(agent);
    const logins = provider ? [file?.[provider]] : hasKey ? [] : entries(file).map(([, login]) => login);
    return logins.length > 0 && logins.every((login) => text(login?.type) === "oauth");
  };

  switch (agent.kind) {
    case "claude-code":
      return (
        !hasKey &&
        !!(env.CLAUDE_CODE_OAUTH_TOKEN || read(env.CLAUDE_CONFIG_DIR, ".claude", ".credentials.json")?.claudeAiOauth)
      );
    case "codex": {
      const provider = settingsInForce(request).find((settings) => settings?.model_provider)?.model_provider;
      return (
        !hasKey &&
        (text(provider) || "openai") === "openai" &&
        isObject(read(env.CODEX_HOME, ".codex", "auth.json")?.tokens)
      );
    }
    case "gemini":
      return hasAuthType(read(env.GEMINI_CLI_HOME, "", ".gemini/settings.json"), "oauth-personal");
    case "qwen":
      return hasAuthType(read(undefined, ".qwen", "settings.json"), "qwen-oauth");
    case "opencode":
      return allAreOauth(read(env.XDG_DATA_HOME, ".local/share", "opencode/auth.json"));
    case "pi":
      return allAreOauth(readSettings(join(agentFolder(request), "auth.json")));
    case "copilot":
      return !env.COPILOT_PROVIDER_BASE_URL;
    default:
      return false;
  }
}
