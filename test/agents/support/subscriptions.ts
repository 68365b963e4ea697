import { mkdirSync } from "node:fs";
import { HOUR } from "../../../src/text/duration.ts";
import { jwt } from "../mock/account.ts";
import { required } from "./prerequisites.ts";

const chatGpt = ({ access, refresh, endsAt }) => ({
  type: "oauth",
  access,
  refresh,
  expires: endsAt,
  accountId: "account",
});

/** Per CLI: a model of the subscription, and the JSON files under HOME that logging in to it leaves. The first has the tokens. */
export const SUBSCRIPTIONS = {
  claude: {
    model: "claude-opus-5",
    env: { CLAUDE_CODE_MAX_RETRIES: "1" },
    files: ({ access, refresh, endsAt }) => ({
      ".claude/.credentials.json": {
        claudeAiOauth: {
          accessToken: access,
          refreshToken: refresh,
          expiresAt: endsAt,
          scopes: ["user:inference", "user:profile"],
          subscriptionType: "max",
        },
      },
      ".claude.json": {},
    }),
  },
  codex: {
    model: "mock-model",
    files: ({ access, refresh, endsAt }) => ({
      ".codex/auth.json": {
        auth_mode: "chatgpt",
        tokens: { id_token: jwt(), access_token: access, refresh_token: refresh, account_id: "account" },
        last_refresh: new Date(endsAt - 8 * HOUR),
      },
    }),
  },
  pi: {
    model: "openai-codex/gpt-5.5",
    files: (tokens) => ({
      ".pi/agent/auth.json": { "openai-codex": chatGpt(tokens) },
      ".pi/agent/settings.json": { transport: "sse" },
    }),
  },
  opencode: {
    model: "openai/gpt-5.5",
    files: (tokens) => ({ ".local/share/opencode/auth.json": { openai: chatGpt(tokens) } }),
  },
  gemini: {
    model: "gemini-2.5-pro",
    files: ({ access, refresh, endsAt }) => ({
      ".gemini/oauth_creds.json": {
        access_token: access,
        refresh_token: refresh,
        expiry_date: endsAt,
        token_type: "Bearer",
      },
      ".gemini/google_accounts.json": { active: "user@example.org", old: [] },
      ".gemini/settings.json": {
        security: { auth: { selectedType: "oauth-personal" } },
        general: { enableAutoUpdate: false },
      },
    }),
  },
};

const HOSTS =
  "*.anthropic.com *.claude.com claude.ai chatgpt.com *.chatgpt.com *.openai.com *.googleapis.com *.opencode.ai";

/** Makes `authority.pem` in a new folder, and under it a certificate for the vendors' hosts. */
export function makeCertificates(folder) {
  mkdirSync(folder);
  const make = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const argv = [required("openssl"), "req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...more];
    const { success, stderr } = Bun.spawnSync(argv, { cwd: folder, env: { HOME: folder } });
    if (!success) throw new Error(`Could not make a certificate: ${stderr}`);
  };
  make("authority", "-addext", "keyUsage=keyCertSign");
  make(
    ...["server", "-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"],
    ...["-addext", `subjectAltName=${HOSTS.replace(/\S+/g, "DNS:$&").replaceAll(" ", ",")}`],
  );
  return folder;
}
