/** All that Harness knows of `@anthropic-ai/sandbox-runtime`. It takes over the process, so only the wrapper loads it. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bwrapCanDisableUserns } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
// Imported by file, since the library's index would also build every schema of its config.
import { SandboxManager } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js";
import { namesIn, statOf } from "../../platform/files.ts";
import type { Policy } from "./job.ts";
import { configFor } from "./library-config.ts";
import { javaAgent, seccompHelper } from "./vendor-files.ts";

export interface Setting {
  policy: Policy;
  /** For the library's own files. The command must be able to read it, and not to write it. */
  folder: string;
  /** The command's `TMPDIR`. */
  temp: string;
  /** By path. Only Linux has `bwrap` and `socat`. */
  tools: { bash: string; bwrap?: string; socat?: string };
  onBlocked(address: string): void;
}

/** How long the library sleeps when its relay does not listen at once, which takes about 3 ms. */
const RELAY_SLEEP_MS = 100;

/** Starts the proxy, and returns the shell command that runs `command` confined. Throws when it would not be. */
export async function openSandbox(command: string, setting: Setting): Promise<string> {
  const { policy, folder, tools } = setting;
  // The library plants a dozen placeholders in the current folder, which would end up in a commit.
  mkdirSync(join(folder, "empty"));
  process.chdir(join(folder, "empty"));
  Object.assign(process.env, { TMPDIR: folder, CLAUDE_CODE_TMPDIR: setting.temp });
  // A compiled binary has the library's helper programs only within itself.
  const unpack = (source: string, name: string): string => {
    writeFileSync(join(folder, name), readFileSync(source), { mode: 0o500 });
    return join(folder, name);
  };

  const limitsNamespaces = !tools.bwrap || bwrapCanDisableUserns(tools.bwrap);
  const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;
  const config = {
    ...configFor(policy, { platform: process.platform, limitsNamespaces, isFolder }),
    bwrapPath: tools.bwrap,
    socatPath: tools.socat,
    // Without a path to the helper, the library runs `npm root -g` to look for one.
    seccomp: { applyPath: limitsNamespaces ? "/dev/null" : unpack(seccompHelper, "apply-seccomp") },
    javaAgentJarPath: unpack(javaAgent, "proxy-agent.jar"),
    // ripgrep would only search the empty folder, so it need not be installed.
    ripgrep: { command: tools.bash, args: ["-c", ":"] },
  };
  await wokenByRelay(folder, () => SandboxManager.initialize(config));

  SandboxManager.getSandboxViolationStore().subscribe((violations) => {
    const address = /^deny network-outbound ([\w.:[\]-]{1,260}) /.exec(violations.at(-1)?.line ?? "")?.[1];
    if (address) setting.onBlocked(address);
  });
  return SandboxManager.wrapWithSandbox(command, tools.bash);
}

/** Ends the library's sleep as soon as its relay's socket is in `folder`. That sleep would be half of what a step costs. */
async function wokenByRelay(folder: string, initialize: () => Promise<void>): Promise<void> {
  const original = globalThis.setTimeout;
  const wait = (wake: () => void, msLeft: number): unknown =>
    msLeft === 0 || namesIn(folder).some((name) => name.startsWith("claude-http-"))
      ? wake()
      : original(wait, 1, wake, msLeft - 1);
  const patched = (wake: () => void, ms: number, ...rest: unknown[]) =>
    ms === RELAY_SLEEP_MS ? original(wait, 1, wake, ms) : original(wake, ms, ...rest);
  Object.assign(globalThis, { setTimeout: patched });
  await initialize().finally(() => Object.assign(globalThis, { setTimeout: original }));
}

/** `reset` ends the relay at once. It is not awaited, since it then waits for connections that a server may never close. */
export function closeSandbox(): void {
  SandboxManager.cleanupAfterCommand();
  SandboxManager.reset().catch(() => {});
}
