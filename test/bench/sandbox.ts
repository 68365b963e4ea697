import { symlinkSync } from "node:fs";
import { loadavg } from "node:os";
import { Repository } from "../support/repository.ts";
import { harnesses } from "../support/toml.ts";
import { installed } from "../toolchains/install.ts";
import { harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

const GO_PROGRAM = `package main
import ("encoding/json"; "net/http")
func main() { http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { json.NewEncoder(w).Encode(r.URL) }) }
`;

const inWorktree = { workdir: "~/repo", worktree: true, command: ["true"] };
const JOBS = [
  ["`run` of `true`", { workdir: "~/repo", command: ["true"] }],
  ["Three trivial steps", { ...inWorktree, worktree_setup: ["true"], check: ["true"] }, 3],
  ["A second Go build", { ...inWorktree, command: ["go", "build", "-o", "app", "."], env: { CGO_ENABLED: "0" } }, 1.3],
];

export async function sandbox() {
  for (const [work, keys, most] of JOBS) {
    const config = harnesses({ open: { ...keys, sandbox: false }, confined: { ...keys, sandbox: true } });
    await withBoxes([config], async (box) => {
      for (const tool of ["bwrap", "socat"]) symlinkSync(Bun.which(tool), box.path(`.tools/${tool}`));
      box.env.PATH += `:${installed("go")}/go/bin`;
      new Repository(box, { ".gitignore": "app\n", "go.mod": "module app\ngo 1.26\n", "main.go": GO_PROGRAM });

      const [open, confined] = timeCommands([harness(box, "run", "open"), harness(box, "run", "confined")], 15);

      const unconfined = [`unconfined; load ${loadavg()[0].toFixed(1)}`, open];
      if (most) return report(`${work}, confined`, "ms", confined, unconfined, `≤ ${most}×`, (ratio) => ratio <= most);
      report(`${work}, with no sandbox`, "ms", open, ["with one", confined]);
      report("What the sandbox adds to a step", "ms", confined - open, unconfined);
    });
  }
}
