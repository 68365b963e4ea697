import { expect, test } from "bun:test";
import {
  grantsIn,
  isDue,
  keychainCommand,
  loginForStep,
  refreshedTokens,
  withoutRefreshTokens,
} from "../../src/agents/login.ts";
import { NEEDS } from "../../src/agents/needs.ts";
import { MINUTE } from "../../src/text/duration.ts";
import { jwt } from "../agents/mock/account.ts";
import { SUBSCRIPTIONS } from "../agents/support/subscriptions.ts";

const END = Date.UTC(2030, 0, 1);
const TOKENS = { access: jwt({ exp: END / 1000 }), refresh: "the-refresh-token", endsAt: END };
const loginOf = (cli) => JSON.parse(JSON.stringify(Object.values(SUBSCRIPTIONS[cli].files(TOKENS))[0]));

test.each(Object.keys(SUBSCRIPTIONS))(
  "the login of %s is due near its end, and keeps its refresh token only when lent",
  (cli) => {
    const login = loginOf(cli);
    const grants = grantsIn(login, SUBSCRIPTIONS[cli].model);

    expect([5, 3].map((minutes) => grants.map((grant) => isDue({}, grant, END - minutes * MINUTE)))).toEqual([
      [false],
      [true],
    ]);
    expect(loginForStep(login, [], false)).toBe(JSON.stringify(login).replace(TOKENS.refresh, ""));
    expect(loginForStep(login, grants, false)).toBe(JSON.stringify(login));
    expect(withoutRefreshTokens(JSON.stringify(login))).toBe(loginForStep(login, [], false));
  },
);

test("only the login of the model's provider is refreshed or lent", () => {
  const login = { a: { refresh: "1", expires: 1 }, b: { refresh: "2", expires: 1 }, key: { key: "3" } };
  const providers = (model) => grantsIn(login, model).map(({ provider }) => provider);

  expect(["b/model", "key/model", null].map(providers)).toEqual([["b"], [], ["a", "b"]]);
});

test("half a set of tokens is not taken back", () => {
  const [grant] = grantsIn(loginOf("opencode"), null);

  expect(refreshedTokens(grant, { openai: { refresh: "new", access: { planted: true }, expires: 1 } })).toBeUndefined();
  expect(refreshedTokens(grant, { openai: { ...grant.tokens, expires: 1 } })).toBeUndefined();
});

test("on macOS claude's login is read from the Keychain outside, and a step is led to another item", () => {
  const needsWith = (env) => NEEDS["claude-code"]({ HOME: "/Users/me", ...env }, "/work");
  const outside = needsWith({});
  const inside = needsWith(outside.inside("/private/tmp/step/agent-0", "/sessions"));

  expect(keychainCommand(outside.login, "darwin").join(" ")).toBe(
    "/usr/bin/security find-generic-password -w -s Claude Code-credentials",
  );
  expect(keychainCommand(outside.login, "linux")).toBeUndefined();
  expect(inside.login.keychain).toMatch(/^Claude Code-credentials-[\da-f]{8}$/);
  expect(inside.login.file).toBe("/private/tmp/step/agent-0/.credentials.json");
});
