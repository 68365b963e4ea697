import type { Binding } from "../screen.ts";
import type { Page } from "./page.ts";

/** The keys that move through a branch's page, while the arrows are the list's. */
export function pageKeys(page: Page, hasFiles: boolean): Binding[] {
  const half = Math.ceil(page.height / 2);
  return [
    { keys: ["space", "pageDown"], label: "page", run: () => page.scroll(page.height - 1) },
    { keys: ["b", "pageUp"], run: () => page.scroll(1 - page.height) },
    { keys: ["ctrl+d"], run: () => page.scroll(half) },
    { keys: ["ctrl+u"], run: () => page.scroll(-half) },
    { keys: ["J", "shift+down"], run: () => page.scroll(1) },
    { keys: ["K", "shift+up"], run: () => page.scroll(-1) },
    { keys: ["[ ]"], label: hasFiles && "file" },
    { keys: ["]", "tab"], run: () => page.nextFile() },
    { keys: ["[", "shift+tab"], run: () => page.previousFile() },
  ];
}

export const REVIEW_HELP: [keys: string, meaning: string][] = [
  ["↑↓ j k", "Choose a branch; g and G go to either end"],
  ["a", "Accept: merge it into the branch that it started from, after asking"],
  ["x", "Reject: delete the branch, and say how to get it back"],
  ["r", "Reply: the agent goes on, on the same branch, even if you quit"],
  ["space b", "Scroll by the page; ctrl+d and ctrl+u by half, J and K by the line"],
  ["] [", "Next and previous file of the diff; so do tab and shift+tab"],
  ["enter", "Give the diff the whole window, where ↑↓ g G scroll it"],
  ["l", "The run's log, or that of the reply under way"],
  ["esc q", "Back"],
];
