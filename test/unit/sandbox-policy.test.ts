import { expect, test } from "bun:test";
import { SandboxRuntimeConfigSchema } from "@anthropic-ai/sandbox-runtime";
import { failure, STOPPED, SUCCESS, timedOut } from "../../src/run/verdict.ts";
import { blame, isTelemetry } from "../../src/sandbox/blame.ts";
import { GIT_TOKEN } from "../../src/sandbox/git-tokens.ts";
import { namesInHome, realPath } from "../../src/sandbox/home-names.ts";
import { pipVariables, registriesOf, toolVariables, withoutTokens } from "../../src/sandbox/toolchains.ts";
import { configFor } from "../../src/sandbox/wrapper/library-config.ts";
import { inSandbox } from "../support/sandbox.ts";

const policy = {
  hidden: ["/Users/me", "/private/tmp"],
  read: ["/Users/me/app", "/Users/me/.nvm"],
  masked: [],
  write: ["/Users/me/app/out", "/Users/me/runs/1/home"],
  frozen: ["/Users/me/app/out/.git/"],
  domains: ["example.org"],
  unixSockets: false,
  stateFolder: "/Users/me/runs",
};
const on = (platform, more = {}) => ({
  platform,
  limitsNamespaces: true,
  isFolder: (path) => !path.includes("claude"),
  ...more,
});
const pathsOf = ({ filesystem }) =>
  Object.fromEntries(Object.entries(filesystem).map(([key, entries]) => [key, entries.map(({ path }) => path)]));

test("on macOS a step has its grants, its own sockets and ports, and nothing else of HOME", () => {
  const config = configFor(policy, on("darwin"));

  expect(SandboxRuntimeConfigSchema.safeParse(config).error).toBeUndefined();
  expect(pathsOf(config)).toEqual({
    denyRead: policy.hidden,
    allowRead: [...policy.read, ...policy.write],
    allowWrite: policy.write,
    denyWrite: ["/Users/me/app/out/.git"],
  });
  expect(config).toMatchObject({ allowPty: true, enableWeakerNetworkIsolation: true });
  expect(config.network).toEqual({
    ...{ allowedDomains: ["example.org"], deniedDomains: [] },
    ...{ allowAllUnixSockets: false, allowUnixSockets: policy.write, allowLocalBinding: true },
  });
  expect(configFor({ ...policy, unixSockets: true }, on("darwin")).network.allowAllUnixSockets).toBe(true);
});

test("on Linux a writable folder within a readable one is mounted last, and an old bubblewrap keeps the filter", () => {
  expect(pathsOf(configFor(policy, on("linux"))).denyRead).toEqual([...policy.hidden, "/Users/me/app/out"]);
  expect(configFor(policy, on("linux")).network.allowAllUnixSockets).toBe(true);
  expect(configFor(policy, on("linux", { limitsNamespaces: false })).network.allowAllUnixSockets).toBe(false);
});

test.each([
  "@auth0:registry=https://npm.example.org/",
  "registry=https://example.org/api/token-proxy/npm/",
  "ignore-scripts=true",
  "always-auth=true",
  "//npm.example.org/:_authToken=${GIVEN}",
  'index = "sparse+https://crates.example.org/"',
  "[registries.auth]",
  '  auth0:\n    npmRegistryServer: "https://npm.example.org"',
  "GOPROXY=https://go.example.org,direct",
])("the setting %j stays", (line) => expect(withoutTokens(line, { GIVEN: "x" })).toBe(line));

test.each([
  "//npm.example.org/:_authToken=abc",
  "//npm.example.org:8443/a/:_authToken=ab/:cd",
  "//npm.example.org/:_password=YWJj==",
  "//npm.example.org/:_authToken=${MISSING}",
  "_auth = abc",
  'key="-----BEGIN"',
  "; //old.example.org/:_authToken=abc",
  'token = "abc"',
  '    npmAuthToken: "abc"',
  '"@corp" = { token = "abc", url = "https://npm.example.org" }',
  ":rubygems_api_key: abc",
  "https-proxy=http://proxy.example.org:3128",
  "cache=/home/me/.npm",
  "<servers>\n<server><password>abc</password></server>\n</servers>",
])("the setting %j goes", (line) =>
  expect(withoutTokens(line, {})).not.toMatch(/abc|ab\/|YWJj|BEGIN|MISSING|proxy|cache/),
);

test("a setting that names an unset variable goes, but a registry's does not give way to the public one", () => {
  const text = "prefix=${XDG_DATA_HOME}/npm\nlogs-dir=${MISSING}/npm\n@corp:registry=https://${MISSING}/";
  expect(withoutTokens(text, { XDG_DATA_HOME: "/data" }).trim()).toBe("@corp:registry=MISSING-is-not-set");
});

test("a registry's address stays where its token goes", () => {
  const line = '"@corp" = { token = "abc", url = "https://me:p@ss@npm.example.org" }';
  expect(withoutTokens(line, {})).toMatch(/^"@corp" = \{.* url = "https:\/\/npm.example.org" \}$/);
});

test("a registry that a variable names is open, without its password", () => {
  const env = {
    HOME: "/nowhere",
    UV_INDEX_URL: "https://me:abc@pypi.example.org/simple",
    GOPROXY: "http://127.0.0.1:3000,http://localhost,direct",
    DATABASE_URL: "https://db.example.org",
  };

  expect(toolVariables(env)).toEqual({ UV_INDEX_URL: "https://pypi.example.org/simple", GOPROXY: env.GOPROXY });
  expect(registriesOf(env, () => false).filter((host) => host.includes(":"))).toEqual([
    "pypi.example.org:443",
    "127.0.0.1:3000",
  ]);
});

test.each([
  [".bundle/config", 'BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://gems.example.org"', "rubygems.org"],
  [".gradle/init.d/corp.gradle", "allprojects { repositories { maven { url 'x' } } }", "repo.maven.apache.org"],
  [".config/composer/config.json", '{ "repositories": [] }', "repo.packagist.org"],
])("a public registry stays closed when %s chooses another", (name, text, host) =>
  inSandbox((box) => {
    const open = () => registriesOf({ HOME: box.home }, () => true);
    box.write(name, "jobs = 4");
    expect(open()).toContain(host);
    box.write(name, text);
    expect(open()).not.toContain(host);
  }),
);

test("an index of pip's whose login is withheld becomes its only one", () => {
  const index = "https://pypi.example.org/simple";
  const env = { HOME: "/nowhere", PIP_EXTRA_INDEX_URL: `https://a.example.org ${index.replace("//", "//me:abc@")}` };

  expect(pipVariables(env, () => false)).toEqual({ PIP_INDEX_URL: index, PIP_EXTRA_INDEX_URL: index });
  expect(pipVariables(env, (source) => source === "PIP_EXTRA_INDEX_URL")).toEqual({});
  expect(pipVariables({ ...env, PIP_EXTRA_INDEX_URL: index }, () => false)).toEqual({});
});

test("a part of HOME that a variable has moved is in its usual place", () => {
  const env = { HOME: "/home/me", XDG_CONFIG_HOME: "/etc/me", CARGO_HOME: "relative" };

  expect([".config/git", ".cargo/bin"].map((name) => realPath(name, env))).toEqual([
    "/etc/me/git",
    "/home/me/.cargo/bin",
  ]);
  expect(["/etc/me/git", "/home/me/a", "/opt"].map((path) => namesInHome(path, env))).toEqual([
    [".config/git"],
    ["a"],
    [],
  ]);
});

const facts = { blocked: [], isUnwatched: false, output: undefined };

test.each([
  ["touch: cannot touch '/srv/x': Read-only file system", "write"],
  ["getaddrinfo EAI_AGAIN example.org", "domains"],
  ["fatal: unable to access 'https://host/a/': The requested URL returned error: 401", "read"],
  ["Cannot connect to the Docker daemon at unix:///var/run/docker.sock", "unix_sockets"],
  ["DATABASE_URL: parameter not set", "pass_env"],
  ["cat: /home/me/notes: No such file or directory", "read"],
])("a failed step that says %j is told of sandbox.%s", (output, key) => {
  for (const verdict of [failure("check", "check failed"), timedOut(1000)])
    expect(blame(verdict, { ...facts, output })).toEqual({
      verdict,
      note: expect.stringMatching(`confined.*sandbox.${key}$`),
    });
});

test("an ending that the sandbox cannot have caused gets no note", () => {
  for (const verdict of [SUCCESS, STOPPED.operator, failure("usage_limit", "limit")])
    expect(blame(verdict, { ...facts, output: "Read-only file system" })).toEqual({ verdict });
});

test("a refused host fails a run that has no sandbox key and no check, and is otherwise noted", () => {
  const refused = { ...facts, blocked: ["example.org:443"] };
  const reasonOf = (verdict) => blame(verdict, { ...refused, isUnwatched: true }).verdict.reason;

  expect([SUCCESS, failure("exit", "1"), failure("usage_limit", ""), STOPPED.operator].map(reasonOf)).toEqual([
    ...["sandbox", "sandbox", "usage_limit", "operator"],
  ]);
  expect(blame(SUCCESS, refused)).toEqual({ verdict: SUCCESS, note: expect.stringContaining("example.org:443") });
  expect(["o1.ingest.sentry.io:443", "sentry.io.example.org:443", "chatgpt.com:443"].map(isTelemetry)).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  ["url = https://me:pa%40ss@host/a", ["me:pa%40ss"]],
  ["url = https://me:p@ss@host/a", ["me:p@ss"]],
  ['[url "https://ghp_0123456789abcdefghij@github.com/"]', ["ghp_0123456789abcdefghij"]],
  ["\textraHeader = AUTHORIZATION: basic eDp5\r", ["AUTHORIZATION: basic eDp5"]],
  ['smtpPass = "a;b\\"c"\npass = d\nproxy = me:e@proxy:80', ['a;b\\"c', "d", "me:e"]],
  ["url = https://contoso-engineering-team@dev.example.org/app\nproxy = proxy:80", []],
  ['oauth-token = "abc"\nsmtpPass=def', ["abc", "def"]],
  ['helper = "!f() { echo \\"password=abc\\"; }; f"', ["abc"]],
  ['helper = "!f() { echo password=$TOKEN; }; f"', []],
  ["url = https://me@host:8443/a\nurl = git@host:a\nurl = ssh://git@host/a", []],
  ["askpass = /usr/bin/ask\nsigningkey = ABCDEF\ntoken =\nname = Me", []],
])("the tokens in git's config %j", (text, tokens) => {
  expect([...text.matchAll(new RegExp(GIT_TOKEN, "g"))].map(([, token]) => token)).toEqual(tokens);
});
