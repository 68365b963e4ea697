/** A subscription at Anthropic, OpenAI or Google, as that vendor's login servers keep it. */
import { HOUR, SECOND } from "../../../src/text/duration.ts";

/** A request to a vendor's host. */
export type Visit = { host: string; method: string; path: string; bearer: string; body: string };
/** Null lets the request through to the mock model. */
export type Decision = { status: number; body: object } | null;

const CLAIMS = {
  email: "user@example.org",
  "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "account", chatgpt_user_id: "user" },
};

export const jwt = (claims = {}) =>
  [{ alg: "none" }, { ...CLAIMS, ...claims }, "unsigned"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");

const ok = (body) => ({ status: 200, body });

const EXPIRED = {
  status: 401,
  body: {
    type: "error",
    error: { type: "authentication_error", code: "token_expired", message: "OAuth token has expired." },
  },
};

const SPENT = {
  openai: {
    status: 401,
    body: { error: { code: "refresh_token_reused", message: "Your refresh token has already been used" } },
  },
  other: { status: 400, body: { error: "invalid_grant" } },
};

const window = (hours) => ({
  used_percent: 10,
  limit_window_seconds: hours * 3600,
  reset_after_seconds: 3600,
  reset_at: Math.round(Date.now() / SECOND) + 3600,
});

/** What the CLIs ask about an account, beside calling the model. */
const ROUTES: [RegExp, () => Decision][] = [
  [/\/messages$|\/responses$|:streamGenerateContent$/, () => null],
  [/^\/api\/oauth\/usage/, () => ok({ five_hour: { utilization: 10, resets_at: new Date(Date.now() + HOUR) } })],
  [
    /\/wham\/usage$/,
    () =>
      ok({
        plan_type: "plus",
        rate_limit: { allowed: true, limit_reached: false, primary_window: window(5), secondary_window: window(168) },
      }),
  ],
  [
    /\/accounts\/check/,
    () =>
      ok({
        default_account_id: "account",
        account_ordering: ["account"],
        accounts: [
          {
            id: "account",
            name: "user",
            plan_type: "plus",
            structure: "personal",
            workspace_backend_origin: "https://chatgpt.com",
            account_routing_override: "NO_CONSTRAINT",
          },
        ],
      }),
  ],
  [/^\/tokeninfo/, () => ok({ expires_in: 3000, scope: "openid" })],
  [/:loadCodeAssist$/, () => ok({ currentTier: { id: "standard-tier" }, cloudaicompanionProject: "project" })],
  [/^\/v1internal/, () => ok({})],
  [/^\/backend-api\//, () => ({ status: 404, body: {} })],
];

export class Account {
  /** How often a refresh token was exchanged, and how often one was sent that had been spent. */
  refreshes = 0;
  reuses = 0;
  /** How long an exchange takes to be answered, after it has spent the token. */
  lagMs = 0;
  /** The only tokens that are good. */
  access: string | null = null;
  refresh = "dummy-refresh-token-0.";
  #issued = 0;

  /** A new access token, which ends at `endsAt`. It is a JWT for all, since OpenAI's must be. */
  issue(endsAt: number): string {
    const token = jwt({ exp: Math.round(endsAt / SECOND), jti: ++this.#issued });
    this.access = endsAt > Date.now() ? token : null;
    return token;
  }

  /** Ends the access token before its time. */
  revoke(): void {
    this.access = null;
  }

  async decide(visit: Visit): Promise<Decision> {
    if (visit.path.endsWith("/token")) return this.#exchange(visit);
    const [, answer] = ROUTES.find(([path]) => path.test(visit.path)) ?? [];
    if (!answer) return { status: 404, body: {} };
    if (visit.bearer !== this.access) return EXPIRED;
    // codex tries a WebSocket first.
    return visit.method === "GET" && visit.path.endsWith("/responses") ? { status: 426, body: {} } : answer();
  }

  /** Only Google's refresh token can be used twice. */
  async #exchange({ host, body }: Visit): Promise<Decision> {
    if (!body.includes(this.refresh)) {
      if (body.includes("dummy-refresh-token")) this.reuses++;
      return host.includes("openai") ? SPENT.openai : SPENT.other;
    }
    this.refreshes++;
    const access = { access_token: this.issue(Date.now() + 8 * HOUR), token_type: "Bearer", expires_in: 8 * 3600 };
    if (host.includes("google")) return ok(access);
    this.refresh = `dummy-refresh-token-${this.refreshes}.`;
    const tokens = { ...access, refresh_token: this.refresh, id_token: jwt(), scope: "user:inference user:profile" };
    await Bun.sleep(this.lagMs);
    return ok(tokens);
  }
}
