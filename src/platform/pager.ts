import { spawn } from "node:child_process";
import { inheritedEnvironment } from "./executable.ts";

const NOT_FOUND = 127;

/** Shows text in a pager, given as a shell command, and waits until it is closed. False when there is no such program. */
export async function page(command: string, text: string): Promise<boolean> {
  // git's defaults: keep colours, and do not page what fits on the screen.
  const env = { LESS: "FRX", LV: "-c", ...inheritedEnvironment() };
  const pager = spawn("/bin/sh", ["-c", command], { env, stdio: ["pipe", "inherit", "inherit"] });
  pager.stdin.on("error", () => {}).end(text);
  // Ctrl-C is the pager's, which uses it to end a search.
  const ignore = (): void => {};
  process.on("SIGINT", ignore);
  const code = await new Promise((resolve, reject) => pager.once("close", resolve).once("error", reject));
  process.off("SIGINT", ignore);
  return code !== NOT_FOUND;
}
