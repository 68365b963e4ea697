/** All that Harness knows of `@anthropic-ai/sandbox-runtime`. It takes over the process, so only the wrapper loads it. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { statOf } from "../../platform/files.ts";
import { isWithin } from "../../platform/paths.ts";
import { UserError } from "../../text/errors.ts";
import type { Policy } from "./job.ts";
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

/** Folders that the library would make writable unasked. */
const SHARED_TEMP = ["/tmp/claude", "/private/tmp/claude"];

/** Starts the proxy, and returns the shell command that runs `command` confined. Throws when it would not be. */
export async function openSandbox(command: string, setting: Setting): Promise<string> {
  const { policy, folder, tools } = setting;
  // It plants a dozen placeholders in the current folder, which would end up in a commit.
  mkdirSync(join(folder, "empty"));
  process.chdir(join(folder, "empty"));
  Object.assign(process.env, { TMPDIR: folder, CLAUDE_CODE_TMPDIR: setting.temp });
  // A compiled binary has these only within itself.
  const unpack = (source: string, name: string): string => {
    writeFileSync(join(folder, name), readFileSync(source), { mode: 0o500 });
    return join(folder, name);
  };

  await SandboxManager.initialize({
    network: { allowedDomains: policy.domains, deniedDomains: [], allowAllUnixSockets: policy.unixSockets },
    filesystem: filesystemOf(policy),
    bwrapPath: tools.bwrap,
    socatPath: tools.socat,
    seccomp: tools.bwrap ? { applyPath: unpack(seccompHelper, "apply-seccomp") } : undefined,
    javaAgentJarPath: unpack(javaAgent, "proxy-agent.jar"),
    // It would only search the empty folder.
    ripgrep: { command: tools.bash, args: ["-c", ":"] },
  });
  // Without its seccomp helper it would carry on, with unix sockets open.
  const lacking = SandboxManager.checkDependencies().warnings.find((warning) => warning.includes("seccomp"));
  if (lacking) throw new UserError(lacking);

  SandboxManager.getSandboxViolationStore().subscribe((violations) => {
    const address = /^deny network-outbound ([\w.:[\]-]{1,260}) /.exec(violations.at(-1)?.line ?? "")?.[1];
    if (address) setting.onBlocked(address);
  });
  return SandboxManager.wrapWithSandbox(command, tools.bash);
}

export async function closeSandbox(): Promise<void> {
  SandboxManager.cleanupAfterCommand();
  await SandboxManager.reset();
}

function filesystemOf({ hidden, read, write, frozen }: Policy) {
  const literal = (path: string) => ({ path, literal: true as const });
  // Within a hidden folder it mounts what is readable over what is writable. A folder hidden anew is mounted later.
  const buried = write.filter((path) => statOf(path)?.isDirectory() && read.some((each) => isWithin(path, each)));
  return {
    denyRead: [...hidden, ...buried].map(literal),
    allowRead: read.map(literal),
    allowWrite: write.map(literal),
    denyWrite: [...frozen.map((path) => resolve(path)), ...SHARED_TEMP.filter(statOf)].map(literal),
  };
}
