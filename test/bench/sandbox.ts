import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { harnesses } from "../support/toml.ts";
import { harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

const job = { command: ["true"], workdir: "~/work" };
const LIBRARY_CLI = join(ROOT, "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js");

export const sandbox = () =>
  withBoxes([harnesses({ open: job, confined: { ...job, sandbox: true } })], async (box) => {
    for (const tool of ["bwrap", "socat"]) symlinkSync(Bun.which(tool), box.path(`.tools/${tool}`));
    // The library's CLI insists on ripgrep. Harness has it search nothing, so here it finds nothing.
    box.script("rg", "exit 1");
    box.write("work/.keep", "");
    const settings = {
      network: { allowedDomains: [], deniedDomains: [] },
      filesystem: { denyRead: [box.path(".config")], allowWrite: ["."], denyWrite: [] },
    };
    const argv = [process.execPath, LIBRARY_CLI, "--settings", box.write("srt.json", JSON.stringify(settings)), "true"];

    const [open, confined, library] = timeCommands(
      [harness(box, "run", "open"), harness(box, "run", "confined"), { argv, env: box.env, cwd: box.path("work") }],
      11,
    );

    const reference = ["the library's CLI, under Bun", library];
    report("What the sandbox adds to a step", "ms", confined - open, reference, "≤ 1.5×", (ratio) => ratio <= 1.5);
    report("`run` of `true`, with no sandbox", "ms", open, ["with one", confined]);
  });
