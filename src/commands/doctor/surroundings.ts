/** What a harness needs around it: its folder, its secrets kept private, the right account and the right user. */
import { refusesRoot } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { agentsOf, envFilesOf, kindsStartedBy, promptFilesOf, type Settings } from "../../config/model.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome, canonical, expandHome, isWithin } from "../../platform/paths.ts";
import { isInBackground, launchd } from "../../platform/service/launchd.ts";
import { shellWords } from "../../text/plain.ts";
import { error, type Finding, type HarnessWithEnv, named, ok, perGroup, warning } from "./finding.ts";

export function checkWorkdirs(harnesses: HarnessWithEnv[]): Finding[] {
  const missing = harnesses.filter(({ harness }) => !statOf(harness.workdir)?.isDirectory());
  if (missing.length === 0) return harnesses.length > 0 ? [ok("workdir", "every workdir exists")] : [];
  return perGroup(
    missing,
    ({ harness }) => harness.workdir,
    ({ harness }, group) =>
      error(
        "workdir",
        `${abbreviateHome(harness.workdir)} (for ${named(group)}) is not a folder`,
        "Create it, or change workdir.",
      ),
  );
}

const GUARDED = ["~/Desktop", "~/Documents", "~/Downloads", "~/Library/Mobile Documents", "~/Library/CloudStorage"];

/** What macOS keeps from a launchd agent and not from a terminal, so that a run by hand does not show it. */
export function checkLaunchd(service: string, harnesses: HarnessWithEnv[]): Finding[] {
  if (!statOf(launchd.fileOf(service))) return [];
  // A Mac's disk ignores case.
  const real = (path: string): string => canonical(expandHome(path)).toLowerCase();
  const findings = [...GUARDED, "/Volumes"].flatMap((folder) => {
    const users = harnesses.filter(({ harness }) => {
      const own = harness.mode === "oneshot" ? promptFilesOf(harness).concat(harness.watch ?? []) : [];
      return [harness.workdir, ...harness.envFiles, ...own].some((path) => isWithin(real(path), real(folder)));
    });
    const message = `macOS may deny the service ${folder} (for ${named(users)}), though a run by hand works`;
    return users.length > 0 ? warning("serve", message, "Move those files, or give harness Full Disk Access.") : [];
  });
  if (!isInBackground(service)) return findings;
  const message = "the service runs outside a desktop session, where the keychain and its logins may be locked";
  return [warning("serve", message, "Put the agents' keys in env_file, or install it from the desktop."), ...findings];
}

export function checkSecrets(harnesses: HarnessWithEnv[], settings: Settings): Finding[] {
  const files = new Set([
    ...harnesses.flatMap(({ harness }) => envFilesOf(harness)),
    ...harnesses.flatMap(({ harness }) => (Object.keys(harness.env).length > 0 ? harness.file : [])),
    ...settings.notify.envFiles,
    ...settings.webhooks.secretFiles,
    ...settings.forges.flatMap(({ secretFiles }) => secretFiles),
    ...(settings.metrics.token && settings.metrics.tokenFile ? [settings.metrics.tokenFile] : []),
    ...(settings.notify.hasUrlInConfig ? [settings.file] : []),
  ]);
  return [...files].map((file) => {
    const mode = statOf(file)?.mode;
    const shown = abbreviateHome(file);
    if (mode === undefined)
      return warning("secrets", `${shown} does not exist`, "Create it, or take it out of env_file.");
    if ((mode & 0o077) === 0) return ok("secrets", `${shown} is private`);
    const message = `${shown} may hold secrets, and is open to other users (mode ${(mode & 0o777).toString(8)})`;
    return warning("secrets", message, shellWords(["chmod", "600", file]));
  });
}

/** Names the variables that decide who pays, never their values. */
export function checkAccounts(harnesses: HarnessWithEnv[]): Finding[] {
  const uses = harnesses.flatMap(({ harness, env, declared }) => {
    return kindsStartedBy(harness).flatMap((kind) => {
      const adapter = adapterOf(kind);
      if (!adapter) return [];
      const set = adapter.billingVariables.filter((name) => env[name]);
      return { harness, kind, login: adapter.login, set, inherited: set.filter((name) => !declared.has(name)) };
    });
  });
  return perGroup(
    uses,
    ({ kind, set, inherited }) => [kind, set, inherited],
    ({ kind, login, set, inherited }, group) => {
      const subject = `${kind} (for ${named(group)})`;
      if (inherited.length > 0) {
        const message = `${subject} inherits ${inherited.join(", ")} from this shell, which may decide who pays; a service would not`;
        return warning("account", message, `Set it in env_file, or add unset_env = ${JSON.stringify(inherited)}.`);
      }
      const payer = set.length > 0 ? `gets ${set.join(", ")} from the config` : `relies on its own login: ${login}`;
      return ok("account", `${subject} ${payer}`);
    },
  );
}

export function checkRoot(harnesses: HarnessWithEnv[], uid: number | undefined): Finding[] {
  if (uid !== 0) return [];
  const refusals = harnesses.flatMap(({ harness, env }) =>
    (harness.mode === "oneshot" ? agentsOf(harness) : [])
      .filter((agent) => refusesRoot(agent, env))
      .map(({ kind }) => ({ harness, kind })),
  );
  return perGroup(
    refusals,
    ({ kind }) => kind,
    ({ kind }, group) =>
      error(
        "root",
        `${kind} (for ${named(group)}) refuses auto_accept as root`,
        "Run Harness as an ordinary user, or list what it may use in allowed_tools.",
      ),
  );
}
