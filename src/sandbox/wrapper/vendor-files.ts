import { fileURLToPath } from "node:url";

const inPackage = (path: string): string =>
  fileURLToPath(new URL(`../vendor/${path}`, import.meta.resolve("@anthropic-ai/sandbox-runtime")));

/** The library's programs that run inside a sandbox. The build replaces this module, and embeds them. */
export const seccompHelper = inPackage(`seccomp/${process.arch}/apply-seccomp`);
export const javaAgent = inPackage("java-proxy-agent/srt-proxy-agent.jar");
