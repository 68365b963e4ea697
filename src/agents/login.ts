/** A subscription's login, and what a confined step gets of it. A refresh token can mostly be spent only once. */
import { MINUTE, SECOND } from "../text/duration.ts";
import type { Json } from "./adapter.ts";
import { entries, number, parseObject, text } from "./json.ts";

export interface Login {
  file: string;
  /** The item of macOS's Keychain that has the login there, in place of the file. */
  keychain?: string;
  /**
   * How to have the CLI refresh it outside, with no model call. Else the step does that: `inside` is lent the refresh token
   * when the login is due, and the new tokens are taken back, and `reusable` simply gets it. Left out, nobody does.
   */
  refresh?: ((provider: string, minutesLeft: number) => RefreshCommand) | "inside" | "reusable";
  /** How long before its end a token is due, where that is not four minutes. */
  minutesAhead?: number;
}

/** A server is given `input`, and ended once it has printed `until`. */
export interface RefreshCommand {
  args: string[];
  input?: string;
  until?: string;
}

/** The tokens for one provider, which are the whole login or an entry of it. */
export interface Grant {
  provider: string;
  tokens: Json;
  endsAt: number;
}

const REFRESH = /^refresh(_?token)?$/i;
const END = /^(expires|expiresAt|expiry_date)$/;
const isToken = (key: string): boolean => REFRESH.test(key) || END.test(key) || /^access(_token)?$/.test(key);

/** Those that an agent with this model may use. */
export function grantsIn(login: Json, model: string | null): Grant[] {
  const named = model?.includes("/") ? model.split("/")[0] : undefined;
  return [["", login] as const, ...entries(login)]
    .filter(([, tokens]) => entries(tokens).some(([key, value]) => REFRESH.test(key) && text(value)))
    .filter(([provider]) => !named || !provider || provider === named)
    .map(([provider, tokens = {}]) => ({ provider, tokens, endsAt: endOf(tokens) }));
}

function endOf(tokens: Json): number {
  const claims = parseObject(Buffer.from(text(tokens.access_token).split(".")[1] ?? "", "base64url").toString());
  const stated = entries(tokens).find(([key]) => END.test(key))?.[1];
  return number(stated) ?? (number(claims?.exp) ?? Infinity) * SECOND;
}

export const isDue = ({ minutesAhead = 4 }: Login, { endsAt }: Grant, now: number): boolean =>
  endsAt < now + minutesAhead * MINUTE;

/** The login as a step gets it. The `lent` grants keep their refresh tokens, and look expired when they were refused. */
export function loginForStep(login: Json, lent: Grant[], isRefused: boolean): string {
  return JSON.stringify(login, function (key, value) {
    if (!lent.some(({ tokens }) => tokens === this)) return REFRESH.test(key) ? "" : value;
    return isRefused && END.test(key) ? 1 : value;
  });
}

/** For a file of any format. */
export const withoutRefreshTokens = (source: string): string =>
  source.replace(/("refresh(_?token)?"\s*:\s*)"([^"\\]|\\.)*"/gi, '$1""');

/** The tokens that a step has refreshed, if it has. Nothing else of its copy is taken, since an entry may name a command. */
export function refreshedTokens({ provider, tokens }: Grant, copy: Json): Json | undefined {
  const theirs = grantsIn(copy, null).find((each) => each.provider === provider);
  const keys = Object.keys(tokens).filter(isToken);
  const isWhole = keys.every((key) => typeof theirs?.tokens[key] === typeof tokens[key]);
  const isNew = keys.some((key) => !END.test(key) && theirs?.tokens[key] !== tokens[key]);
  return isWhole && isNew ? Object.fromEntries(keys.map((key) => [key, theirs?.tokens[key]])) : undefined;
}

/** The command that prints the login, where it is not kept in the file. It is only ever read from there. */
export const keychainCommand = ({ keychain }: Login, platform: string): string[] | undefined =>
  keychain && platform === "darwin" ? ["/usr/bin/security", "find-generic-password", "-w", "-s", keychain] : undefined;
