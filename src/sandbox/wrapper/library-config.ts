/** A policy in the library's words, for bubblewrap or for Seatbelt. */
import { resolve } from "node:path";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { isWithinAny } from "../../platform/paths.ts";
import { GIT_TOKEN } from "../git-tokens.ts";
import type { Policy } from "./job.ts";

export interface Machine {
  platform: string;
  /** Whether bubblewrap can keep a command from making namespaces. If not, a filter does, which also refuses every socket. */
  limitsNamespaces: boolean;
  isFolder(path: string): boolean;
}

/** Folders that the library would make writable unasked. */
const SHARED_TEMP = ["/tmp/claude", "/private/tmp/claude"];

const literal = (path: string) => ({ path, literal: true as const });

export function configFor(policy: Policy, { platform, limitsNamespaces, isFolder }: Machine): SandboxRuntimeConfig {
  const { hidden, masked, read, write, frozen, domains, unixSockets } = policy;
  const hosts = { allowedDomains: domains, deniedDomains: [] };
  const filesystem = {
    allowWrite: write.map(literal),
    denyWrite: [...frozen.map((path) => resolve(path)), ...SHARED_TEMP.filter(isFolder)].map(literal),
  };
  // With no hosts to inject it for, the proxy never puts a real token back.
  const masking = { mode: "mask", extract: GIT_TOKEN, onExtractNoMatch: "deny" } as const;
  const credentials = { files: masked.map((path) => ({ path, ...masking, injectHosts: [] })) };
  if (platform === "darwin")
    return {
      credentials,
      network: { ...hosts, allowAllUnixSockets: unixSockets, allowUnixSockets: write, allowLocalBinding: true },
      // Seatbelt has no mounts, so a writable path must be listed as readable too.
      filesystem: { ...filesystem, denyRead: hidden.map(literal), allowRead: [...read, ...write].map(literal) },
      allowPty: true,
      // Go checks certificates through trustd.
      enableWeakerNetworkIsolation: true,
    };
  // Within a hidden folder the library mounts what is readable over what is writable. A folder hidden anew is mounted later.
  const buried = write.filter((path) => isFolder(path) && isWithinAny(path, read));
  return {
    credentials,
    // The sockets outside are among what is hidden.
    network: { ...hosts, allowAllUnixSockets: unixSockets || limitsNamespaces },
    filesystem: { ...filesystem, denyRead: [...hidden, ...buried].map(literal), allowRead: read.map(literal) },
  };
}
