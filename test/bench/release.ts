import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "../support/programs.ts";
import { figuresIn } from "./measure.ts";

/** The figures that a commit's own benchmark gives for a part, by the name of the work. None if it lacks the part. */
export async function figuresAt(commit, part) {
  const checkout = join(tmpdir(), `harness-bench-${commit}`);
  if (!existsSync(checkout))
    await $`git clone -q --no-checkout ${ROOT} ${checkout} && git -C ${checkout} checkout -q ${commit}`;
  return figuresIn(await $`npm run -s bench -- ${part}`.cwd(checkout).nothrow().text());
}
