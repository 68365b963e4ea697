import { BINARY } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";

/** Daily, at a minute that differs from one harness to the next, and never within the coming hours. */
export const idleSchedule = (index) =>
  `${index % 60} ${(new Date().getUTCHours() + 4 + (Math.floor(index / 60) % 18)) % 24} * * *`;

export function fleetConfig(count) {
  const table = (index) =>
    `[harness.job-${index}]\nharness = "claude-code"\nprompt_file = "prompt.md"\nschedule = "${idleSchedule(index)}"\n`;
  return Array.from({ length: count }, (_, index) => table(index)).join("\n");
}

/** Does `work` with one fresh sandbox for each config. */
export async function withBoxes(configs, work) {
  const boxes = configs.map((config) => {
    const box = new Sandbox();
    box.config(config);
    box.write(".config/harness/prompt.md", "Say hello.\n");
    return box;
  });
  try {
    await work(...boxes);
  } finally {
    for (const box of boxes) await box.dispose();
  }
}

export const harness = (box, ...args) => ({ argv: [BINARY, ...args], env: box.env, cwd: box.home });

/** Compiles a program to set Harness against, and returns its path. */
export async function compiled(box, source) {
  const compile = { outfile: box.path("reference"), autoloadDotenv: false, autoloadBunfig: false };
  await Bun.build({
    entrypoints: [box.write("reference.ts", source)],
    compile,
    format: "esm",
    minify: true,
    bytecode: true,
  });
  return compile.outfile;
}
