/** Which of a shell's variables its service gets. They are named one by one, so that no key ends up on disk. */
import type { Environment } from "../../platform/executable.ts";

const PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy".split(" ");

/** Local time; where Harness's files are, and each agent's login and settings; how to reach a host, and whom to trust. */
const SETTINGS = `TZ LANG XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME XDG_CACHE_HOME
  CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME OPENCODE_CONFIG OPENCODE_CONFIG_DIR PI_CODING_AGENT_DIR
  NO_PROXY no_proxy NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR
  CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO CODEX_CA_CERTIFICATE`.split(/\s+/);

/** `withheld` names the proxies that are left out because their URL holds a login. */
export function carriedFrom(shell: Environment): { env: Environment; withheld: string[] } {
  const withheld = PROXIES.filter((name) => shell[name]?.includes("@"));
  const names = [...SETTINGS, ...PROXIES].filter((name) => !withheld.includes(name));
  return { env: Object.fromEntries(names.flatMap((name) => (shell[name] ? [[name, shell[name]]] : []))), withheld };
}
