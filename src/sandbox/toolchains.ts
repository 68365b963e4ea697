/** What a private HOME has of the user's toolchains and package managers. Names are those below HOME. */
import { dirname, isAbsolute, join } from "node:path";
import { addressOf } from "../agents/own-needs.ts";
import { type Environment, foldersOnPath } from "../platform/executable.ts";
import { MIB, namesIn, pathsIn, readRegularFile, statOf } from "../platform/files.ts";
import { isLoopbackHost, splitPort } from "../platform/hosts.ts";
import { home, isWithin } from "../platform/paths.ts";
import { MOVED_BY, realPath } from "./home-names.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Read-only, whether or not they are on PATH. None has a login in it. */
const TOOLCHAINS =
  words(`.nvm .fnm .local/share/fnm .volta .nodenv .bun/bin .deno/bin .pyenv .local/share/uv/python .rbenv
  .rustup .cargo/bin .goenv .sdkman/candidates .jenv .asdf .local/share/mise .tool-versions`);

/** Each names the folder of a toolchain. */
const FOLDER_VARIABLES = words(`JAVA_HOME GOROOT RUSTUP_HOME NVM_DIR FNM_DIR VOLTA_HOME PYENV_ROOT RBENV_ROOT ASDF_DIR
  ASDF_DATA_DIR MISE_DATA_DIR UV_PYTHON_INSTALL_DIR DOTNET_ROOT ANDROID_HOME`);

/** The settings files that are copied into a private HOME, less their tokens. */
const SETTINGS =
  words(`.npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml .config/pip/pip.conf
  .pip/pip.conf .config/uv/uv.toml .cargo/config.toml .cargo/config .config/go/env .gemrc .config/mise/config.toml .asdfrc
  .m2/settings.xml .nuget/NuGet/NuGet.Config`).concat(
    "Library/Preferences/pnpm/rc",
    "Library/Application Support/go/env",
  );
const PNPM_SETTINGS = ".config/pnpm/rc";
const SYSTEM_SETTINGS = ["/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml"];
const SETTING_VARIABLE =
  /^(p?npm_config_.*(registry|ignore_scripts)|(YARN|COREPACK)_NPM_REGISTRY(_SERVER)?|(PIP|UV)_\w*INDEX(_URL)?|CARGO_REGISTRIES_\w+_INDEX|GO(PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB|FLAGS|TOOLCHAIN)|(RUSTUP_TOOLCHAIN|(PYENV|RBENV|NODENV|ASDF_\w+|MISE_\w+)_VERSION))$/i;

/** The registries that every step may reach. Hosts where anybody can own a bucket are left out, since data could leak there. */
const PUBLIC_REGISTRIES = words(`registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org pypi.org
  files.pythonhosted.org crates.io index.crates.io static.crates.io static.rust-lang.org proxy.golang.org sum.golang.org
  rubygems.org index.rubygems.org repo.maven.apache.org repo1.maven.org services.gradle.org plugins.gradle.org api.nuget.org
  repo.packagist.org`);

/**
 * Settings that are not copied, since their logins cannot be told from the rest. Where they choose another registry, the
 * public one stays closed, or a private package's public namesake would be installed.
 */
const UNCOPIED = [
  { names: ".bundle/config", choosing: /BUNDLE_MIRROR__/, hosts: /rubygems/ },
  {
    names: ".gradle/init.gradle .gradle/init.gradle.kts .gradle/init.d",
    choosing: /repositor/i,
    hosts: /maven|plugins/,
  },
  { names: ".composer/config.json .config/composer/config.json", choosing: /repositories/, hosts: /packagist/ },
];

/** The name of a setting that holds a secret. In npm's, a registry's address comes before it. */
const SECRET = /[\w-]*(auth(token|ident)?|token|password|passwd|secret\w*|\bkey|[_-]key)"?\s*[=:](?!registry)/i;
/** The user's own proxy and caches are out of a step's reach. */
const UNREACHABLE = /^\s*"?(https?-?proxy|proxy|no-?proxy|cache|(cache|store|target)-?(dir|folder))\b/i;
/** Maven's and NuGet's logins and proxies, and the addresses in XML that are no registries. */
const XML_PARTS =
  /<(servers|proxies|packageSourceCredentials|apikeys)>.*?<\/\1>|<!--.*?-->|\s(xmlns[:\w]*|xsi:\w+)="[^"]*"/gs;
const ADDRESS = /https?:\/\/[^\s"',|\]}<]+/g;

const textOf = (path: string): string => (statOf(path)?.isFile() ? readRegularFile(path, MIB).toString() : "");
const withoutLogins = (text: string): string => text.replace(/(:\/\/)[^\s/"']*@/g, "$1");

/**
 * pnpm ignores a whole file that names an unset variable, so such a line goes. A registry's stays, with an
 * address that fails: without it the public registry would be asked.
 */
function withoutUnset(line: string, env: Environment): string {
  const unset =
    /^[^\s=<]+\s*=/.test(line) &&
    [...line.matchAll(/\$\{(\w+)\}/g)].find(([, name = ""]) => !env[name] || name in MOVED_BY);
  if (!unset) return line;
  const [registry] = /^\S*registry\s*=/.exec(line) ?? [];
  return registry ? `${registry}${unset[1]}-is-not-set` : "";
}

/** A token that is only a variable's name stays if the step has that. */
export function withoutTokens(text: string, env: Environment): string {
  const stays = (line: string): boolean => {
    const [, variable] = /[=:]\s*"?\$\{(\w+)\}"?\s*$/.exec(line) ?? [];
    const isHarmless = variable ? Boolean(env[variable]) : /(:|=\s*(true|false))\s*$/.test(line);
    return !/^\s*[#;]/.test(line) && !UNREACHABLE.test(line) && (isHarmless || !SECRET.test(line));
  };
  // A table on one line has its registry's address beside the token.
  const withoutFields = (table: string): string =>
    table.replace(new RegExp(`${SECRET.source}\\s*("[^"]*"|'[^']*'),?`, "gi"), "").replace(/,\s*\}/, " }");
  const lines = withoutLogins(text)
    .replace(XML_PARTS, "")
    .replace(/\{ *\w+ *=.*\}/g, withoutFields)
    .split("\n");
  return lines
    .filter(stays)
    .map((line) => withoutUnset(line, env))
    .join("\n");
}

/** The variables that choose a toolchain or a registry. */
export function toolVariables(env: Environment): Environment {
  const chosen = Object.entries(env).filter(([name]) => FOLDER_VARIABLES.includes(name) || SETTING_VARIABLE.test(name));
  return Object.fromEntries(chosen.map(([name, value]) => [name, withoutLogins(value)]));
}

/**
 * pip passes over an index that refuses it, and takes a package of the same name from another. So one that has lost its login
 * becomes the only one. `isGiven` holds for a variable or a file that the step gets whole.
 */
export function pipVariables(env: Environment, isGiven: (source: string) => boolean): Environment {
  const netrc = realPath(".netrc", env);
  const hosts = isGiven(netrc) ? [] : textOf(netrc).split(/\s+/);
  const files = SETTINGS.filter((name) => name.endsWith("pip.conf")).map((name) => realPath(name, env));
  const lost = ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", ...files].flatMap((source) =>
    (isAbsolute(source) ? textOf(source) : (env[source] ?? ""))
      .split("\n")
      .flatMap((line) => (/^\s*[#;]/.test(line) || UNREACHABLE.test(line) ? [] : (line.match(ADDRESS) ?? [])))
      .filter((url) =>
        withoutLogins(url) === url ? hosts.includes(URL.parse(url)?.hostname ?? url) : !isGiven(source),
      ),
  );
  const index = withoutLogins(lost[0] ?? "");
  return index ? { PIP_INDEX_URL: index, PIP_EXTRA_INDEX_URL: index } : {};
}

export const toolchainsOf = (env: Environment): string[] => [
  ...TOOLCHAINS.map((name) => realPath(name, env)),
  ...namesIn(realPath("sdk", env)).flatMap((name) => (/^go/.test(name) ? realPath(`sdk/${name}`, env) : [])),
  ...FOLDER_VARIABLES.flatMap((name) => env[name] ?? []).filter((path) => isAbsolute(path) && !isWithin(home(), path)),
];

type IsTrusted = (path: string) => boolean;

function readSettings(path: string, env: Environment, isTrusted: IsTrusted): string {
  const text = isTrusted(path) ? withoutTokens(textOf(path), env) : "";
  // mise's config has the user's own variables, which a step inherits only through pass_env.
  return path.endsWith("mise/config.toml") ? text.replace(/(?<=^|\n)\[+env[.\]].*?(?=\n\[|$)/gs, "") : text;
}

/** By name, the text of each file of settings in the private HOME. */
export function copiedSettings(env: Environment, cache: string, isTrusted: IsTrusted): Record<string, string> {
  const texts = SETTINGS.map((name) => [name, readSettings(realPath(name, env), env, isTrusted)]);
  const settings = Object.fromEntries(texts.filter(([, text]) => text));
  // Across mounts pnpm would put its store in the worktree, and before version 11 it has no variable of its own.
  return { ...settings, [PNPM_SETTINGS]: `${settings[PNPM_SETTINGS] ?? ""}\nstore-dir=${join(cache, "pnpm/store")}\n` };
}

/** `isTrusted` is false where a run can write. A project's own settings open no host, for the same reason. */
export function registriesOf(env: Environment, isTrusted: IsTrusted): string[] {
  const besideNpm = foldersOnPath(env).map((bin) => join(dirname(bin), "etc/npmrc"));
  const files = [...SETTINGS.map((name) => realPath(name, env)), ...SYSTEM_SETTINGS, ...besideNpm];
  const texts = files.map((path) => readSettings(path, env, isTrusted));
  const named = [...texts, ...Object.values(toolVariables(env))].flatMap((text) => text.match(ADDRESS) ?? []);
  // A low port of the loopback cannot be served inside, and would keep every step from starting.
  const isServed = ({ host, port }: ReturnType<typeof splitPort>): boolean =>
    !isLoopbackHost(host) || Number(port) >= 1024;
  return [...publicRegistriesOf(env), ...named.flatMap(addressOf).filter((address) => isServed(splitPort(address)))];
}

function publicRegistriesOf(env: Environment): string[] {
  const closed = UNCOPIED.filter(({ names, choosing }) =>
    words(names)
      .map((name) => realPath(name, env))
      .flatMap((path) => [path, ...pathsIn(path)])
      .some((path) => choosing.test(readSettings(path, env, () => true))),
  );
  return PUBLIC_REGISTRIES.filter((host) => !closed.some(({ hosts }) => hosts.test(host)));
}

/** Names in a private HOME that lead into the harness's cache, for programs that no variable points there. */
const CACHED = words(
  ".cargo/registry .cargo/git .m2/repository .gradle/caches .gradle/wrapper .yarn/berry .nuget/packages",
);

export const cacheLinks = (cache: string): Record<string, string> => ({
  [process.platform === "darwin" ? "Library/Caches" : ".cache"]: cache,
  ...Object.fromEntries(CACHED.map((name) => [name, join(cache, name.slice(1).replace("/", "-"))])),
});

/** By the cache's own path, which is the same in every run: Go builds a module anew when its folder has moved. */
export const cacheVariables = (cache: string): Environment => ({
  XDG_CACHE_HOME: cache,
  npm_config_cache: join(cache, "npm"),
  BUN_INSTALL_CACHE_DIR: join(cache, "bun"),
  GOPATH: join(cache, "go"),
  GOMODCACHE: join(cache, "go/pkg/mod"),
  GOCACHE: join(cache, "go-build"),
  PNPM_HOME: join(cache, "pnpm"),
  pnpm_config_store_dir: join(cache, "pnpm/store"),
});
