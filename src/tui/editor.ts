import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { makePrivateFolder } from "../platform/files.ts";
import { UserError } from "../text/errors.ts";
import type { App } from "./app.ts";

/** Opens a file in the user's editor, and waits for that to end. */
export async function openInEditor(app: App, path: string): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  makePrivateFolder(dirname(path));
  // By convention the variable is shell code, such as `code --wait`. The path is not.
  const [code] = await app.lend(() =>
    once(spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", path], { stdio: "inherit" }), "exit"),
  );
  if (code === 127) throw new UserError(`the editor "${editor}" was not found. Set EDITOR to one that is installed`);
  if (code) throw new UserError(`the editor "${editor}" exited with code ${code}`);
}
