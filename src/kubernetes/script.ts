/** The `sh` that runs in a Pod. It is sent with every call, so an image needs nothing of Harness's. */
import call from "./scripts/call.sh" with { type: "text" };
import parcels from "./scripts/parcels.sh" with { type: "text" };
import steps from "./scripts/steps.sh" with { type: "text" };

/** The script goes on stdin, since an argument of `kubectl exec` becomes part of a URL. */
export const EVALUATE_FIRST_LINE = 'IFS= read -r script && eval "$(printf %b "$script")"';

export const SCRIPT_LINE = `${[steps, parcels, call]
  .join("")
  .replace(/^\s*#.*\n/gm, "")
  .replaceAll("\\", "\\\\")
  .replaceAll("\n", "\\n")}\n`;

/** What a call's stderr tells: whether the script began, its status if it ended, and all else that was said. */
export function readStderr(stderr: string): { began: boolean; status: number | undefined; stderr: string } {
  const status = /harness-status (\d+)\n/.exec(stderr)?.[1];
  return {
    began: stderr.includes("harness-began\n"),
    status: status === undefined ? undefined : Number(status),
    stderr: stderr.replace(/harness-(began|status \d+)\n/g, ""),
  };
}
