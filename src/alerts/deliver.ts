import { spawn } from "node:child_process";
import type { Settings } from "../config/model.ts";
import { inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { signal } from "../platform/process-table.ts";
import { formatDuration } from "../text/duration.ts";
import { codeOf, messageOf } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import type { Alert } from "./alert.ts";

type Notify = Settings["notify"];

/** Sends the alert by every configured route. Resolves to what went wrong, and never rejects. */
export async function deliver(alert: Alert, notify: Notify): Promise<string[]> {
  const results = await Promise.all([
    notify.command &&
      runCommand(notify.command, alert, notify).catch((error) => `the notify command ${messageOf(error)}`),
    notify.url && post(notify.url, alert, notify).catch((error) => `the notify url ${messageOf(error)}`),
  ]);
  return results.filter((result) => typeof result === "string");
}

async function runCommand([program = "", ...args]: string[], alert: Alert, { cwd, timeoutMs }: Notify): Promise<void> {
  const env = {
    ...inheritedEnvironment(),
    HARNESS_EVENT: alert.event,
    HARNESS_NAME: alert.harness ?? "",
    HARNESS_RUN_ID: String(alert.run_id ?? ""),
    HARNESS_TEXT: alert.text,
  };
  const child = spawn(requireExecutable(program, env, cwd), args, {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-300);
  });
  // A notifier that uses only the variables never reads its input.
  child.stdin.on("error", () => {}).end(`${JSON.stringify(alert)}\n`);

  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      timer = setTimeout(
        () => {
          if (child.pid) signal(-child.pid, "SIGKILL");
          reject(new Error(`took more than ${formatDuration(timeoutMs)}`));
        },
        Math.min(timeoutMs, 2 ** 31 - 1),
      );
      child.once("error", reject).once("exit", (code, name) => {
        if (code === 0) resolve();
        else reject(new Error(`ended with ${code === null ? name : `status ${code}`} ${oneLine(stderr)}`.trim()));
      });
    });
  } finally {
    clearTimeout(timer);
    child.stderr.destroy();
  }
}

async function post(url: string, alert: Alert, { timeoutMs }: Notify): Promise<void> {
  const timeout = AbortSignal.timeout(timeoutMs);
  const headers = { "content-type": "application/json" };
  // A redirect would turn the POST into a GET that "succeeds".
  const response = await fetch(url, {
    method: "POST",
    headers,
    body: JSON.stringify(alert),
    redirect: "manual",
    signal: timeout,
  }).catch((error) => {
    // The runtime's own message may quote the URL, which is often a secret.
    throw new Error(
      timeout.aborted
        ? `took more than ${formatDuration(timeoutMs)}`
        : `was not reached (${codeOf(error) ?? "network error"})`,
    );
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`answered with status ${response.status}`);
}
