/**
 * `npm run bench [-- [--against COMMIT] PART…]`: measures the compiled binary and prints a Markdown table. Linux only; wants an
 * idle machine.
 */

import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { added } from "./added.ts";
import { idle, latency } from "./beside-pm2.ts";
import { cluster } from "./cluster.ts";
import { flood, repetition } from "./endurance.ts";
import { files } from "./files.ts";
import { figures, report } from "./measure.ts";
import { PM2_VERSION } from "./pm2.ts";
import { figuresAt } from "./release.ts";
import { review } from "./review.ts";
import { sandbox } from "./sandbox.ts";
import { history, schedules } from "./scale.ts";
import { verbs } from "./verbs.ts";
import { backlog, webhooks } from "./webhooks.ts";

const PARTS = {
  idle,
  latency,
  verbs,
  schedules,
  history,
  review,
  files,
  sandbox,
  flood,
  repetition,
  webhooks,
  backlog,
  added,
  cluster,
};
const { values, positionals } = parseArgs({ options: { against: { type: "string" } }, allowPositionals: true });
const chosen = positionals.length > 0 ? positionals : Object.keys(PARTS);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`there is no part "${unknown}"; choose from ${Object.keys(PARTS).join(", ")}`);

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB; Bun ${Bun.version}, pm2 ${PM2_VERSION}\n`,
);
console.log("| Work | Harness | Against | Ratio | Target | |\n|---|---|---|---|---|---|");
for (const name of chosen) {
  figures.clear();
  await PARTS[name]();
  if (values.against) compare(values.against, await figuresAt(values.against, name));
}

function compare(commit, earlier) {
  for (const [work, [value, unit]] of [...figures].filter(([work]) => earlier.has(work))) {
    const [target, holds] = work.endsWith(" a second")
      ? ["≥ 0.85×", (ratio) => ratio >= 0.85]
      : ["≤ 1.15×", (ratio) => ratio <= 1.15];
    report(work, unit, value, [commit, earlier.get(work)[0]], target, holds);
  }
}
