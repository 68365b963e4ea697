#!/usr/bin/env -S bun --no-env-file --config=/dev/null
import { realpathSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";

// Started through a symlink, Deno looks for modules and packages beside the link, so this file imports none statically.
const real = "Deno" in globalThis && pathToFileURL(realpathSync(fileURLToPath(import.meta.url))).href;
if (real && real !== import.meta.url) {
  const { relaunch }: typeof import("./platform/relaunch.ts") = await import(
    new URL("platform/relaunch.ts", real).href
  );
  process.exit(await relaunch(real));
}

// The wrapper of a sandboxed step, which is no verb. See sandbox/wrapper/job.ts.
if (process.argv[2] === "--confine") {
  // Its last line of stderr becomes the run's message. The runtime's own report would end with a version banner.
  const crash = (error: unknown): never => {
    console.error(`its wrapper crashed: ${String(error).replace(/\s+/g, " ")}`);
    process.exit(125);
  };
  process.on("uncaughtException", crash).on("unhandledRejection", crash);
  const { runWrapper } = await import("./sandbox/wrapper/wrapper.ts").catch(crash);
  process.exit(await runWrapper(process.argv.slice(3)).catch(crash));
}

const { runCommandLine } = await import("./commands/program/program.ts");
// Exits outright: a run that serve leaves behind is a child that would keep this process alive.
process.exit(await runCommandLine(process.argv.slice(2), () => import("./tui/open.ts")));
