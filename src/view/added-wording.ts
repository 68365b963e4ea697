import { isEnclosed, type OneShot } from "../config/model.ts";
import type { Added } from "../model/input.ts";
import { maskOf } from "../platform/mask.ts";
import { maskableIn } from "../run/secrets.ts";
import { oneLine, shellWords } from "../text/plain.ts";

/** What was fixed for a task when it was added. */
export function settingsInWords(harness: OneShot, { branch, guessed }: Omit<Added, "text">): string[] {
  const { agent, worktree, check, runner } = harness;
  const mask = maskOf(maskableIn(Object.entries(harness.env), harness));
  const step = (name: string, key: string, argv: string[]): string =>
    `${name}: ${mask(argv[1] === "-ec" ? (argv[2] ?? "") : shellWords(argv))}${guessed.includes(key) ? " (guessed)" : ""}`;
  return [
    `agent: ${agent.kind}${agent.model ? ` (${agent.model})` : ""}`,
    `from: ${worktree?.base ?? branch}`,
    ...(worktree?.setup ? [step("set-up", "worktree_setup", worktree.setup)] : []),
    check ? step("check", "check", check) : "no check",
    runner ? `on ${runner.name}` : isEnclosed(harness) ? "confined" : "not confined",
  ].map(oneLine);
}
