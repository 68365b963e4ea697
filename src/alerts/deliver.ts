import { spawn } from "node:child_process";
import { hostname } from "node:os";
import type { Notify, Route } from "../config/notify.ts";
import { inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { HIDDEN, maskOf } from "../platform/mask.ts";
import { signal } from "../platform/process-table.ts";
import { formatDuration } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { abridge, oneLine } from "../text/plain.ts";
import type { Alert } from "./alert.ts";
import { FORMATTERS, jsonOf } from "./formats.ts";
import { type Failure, LONGEST_COMPLAINT, request } from "./http.ts";

/** Tries the alert once, by one route. Resolves to what went wrong, in words that are safe to store, and never rejects. */
export type Deliver = (alert: Alert, route: Route, notify: Notify) => Promise<Failure | undefined>;

export const deliver: Deliver = async (alert, route, notify) => {
  const failure = await sendByRoute(alert, route, notify).catch((error) => ({ reason: messageOf(error) }));
  return failure && { ...failure, reason: `the notify ${route} ${safeReason(failure.reason, notify)}` };
};

/** A notifier's complaint may quote its URL, whole or in part, and the URL is the key to the channel. */
export function safeReason(reason: string, { url, heartbeatUrl, secrets }: Notify): string {
  const parts = [url, heartbeatUrl].flatMap((text) => {
    if (text === null) return [];
    const { password, pathname, searchParams } = new URL(text);
    return [password, pathname, ...pathname.split(/[/:]/), ...text.split(/[/?&=]/).slice(3), ...searchParams.values()];
  });
  const masked = maskOf([...secrets, ...parts])(reason).replace(/https?:\\?\/[^\s"'<>]+/g, HIDDEN);
  return abridge(oneLine(masked), 300);
}

async function sendByRoute(alert: Alert, route: Route, notify: Notify): Promise<Failure | undefined> {
  if (route === "command" && notify.command) return void (await runCommand(notify.command, alert, notify));
  if (route === "url" && notify.url) {
    const { url, headers, body } = FORMATTERS[notify.format](alert, new URL(notify.url));
    // A redirect would turn the POST into a GET that "succeeds".
    return request(url, { method: "POST", headers, body, redirect: "manual" }, notify.timeoutMs);
  }
  return { reason: "is no longer in the config" };
}

async function runCommand([program = "", ...args]: string[], alert: Alert, { cwd, timeoutMs }: Notify): Promise<void> {
  const env = {
    ...inheritedEnvironment(),
    HARNESS_EVENT: alert.event,
    HARNESS_NAME: alert.harness ?? "",
    HARNESS_RUN_ID: String(alert.run_id ?? ""),
    HARNESS_TEXT: alert.text,
    // For notifiers that were written for the Go project.
    HARNESS_NOTIFY_MESSAGE: alert.text,
    HARNESS_NOTIFY_EVENT: alert.event,
    HARNESS_NOTIFY_HARNESS: alert.harness ?? "",
    HARNESS_NOTIFY_HOST: hostname(),
    HARNESS_NOTIFY_STATE: alert.reason ?? alert.event,
  };
  const child = spawn(requireExecutable(program, env, cwd), args, {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-LONGEST_COMPLAINT);
  });
  // A notifier that uses only the variables never reads its input.
  child.stdin.on("error", () => {}).end(`${JSON.stringify(jsonOf(alert))}\n`);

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
        else reject(new Error(`ended with ${code === null ? name : `status ${code}`} ${stderr}`));
      });
    });
  } finally {
    clearTimeout(timer);
    child.stderr.destroy();
  }
}
