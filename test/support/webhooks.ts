import { sign } from "@octokit/webhooks-methods";
import { storedRuns } from "./store.ts";
import { until } from "./wait.ts";

/** The one in GitHub's documentation. */
export const SECRET = "It's a Secret to Everybody";

/**
 * A port that is free now. It is below the range that the system hands out, so only another test could take it, and
 * each process has its own stretch.
 */
export function freePort() {
  for (;;) {
    const port = 10_000 + (process.pid % 200) * 100 + (taken++ % 100);
    try {
      Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } }).stop(true);
      return port;
    } catch (error) {
      if (taken > 1000) throw error;
    }
  }
}
let taken = 0;

/** A `[webhook.NAME]` table whose secret is `SECRET`, with any further lines. */
export const webhookTable = (name, verify, more = "") =>
  `[webhook.${name}]\nverify = "${verify}"\nsecret = "\${SECRET}"\nenv_file = "~/hooks.env"\n${more}\n`;

/** A sender, and the `[server]` table that it sends to. */
export class Sender {
  port = freePort();
  scheme = "http";

  constructor(box) {
    box.write("hooks.env", `SECRET="${SECRET}"\n`, 0o600);
  }

  get server() {
    return `[server]\nwebhook_listen = "127.0.0.1:${this.port}"\n`;
  }

  get origin() {
    return `${this.scheme}://127.0.0.1:${this.port}`;
  }

  /** Starts serve, and waits until it listens. */
  async serve(box, args, options) {
    const serve = await box.serve(args, options);
    await this.untilListening(serve);
    return serve;
  }

  untilListening(serve) {
    return until(
      () => `serve listens: ${serve.stdout}${serve.stderr}`,
      () => serve.stdout.includes(`listening for webhooks on ${this.origin}`),
    );
  }

  /** `{ status, json, headers }` */
  async post(name, body, headers = {}, init = {}) {
    const request = { method: "POST", body, headers, keepalive: false, ...init };
    const response = await fetch(`${this.origin}/hooks/${name}`, request);
    return { status: response.status, json: await response.json(), headers: response.headers };
  }

  /** Sends as GitHub does, signed by GitHub's own library. */
  async github(name, body, { id = crypto.randomUUID(), event = "push", secret = SECRET, ...init } = {}) {
    const signature = await sign(secret, body);
    const headers = { "X-Hub-Signature-256": signature, "X-GitHub-Delivery": id, "X-GitHub-Event": event };
    return this.post(name, body, headers, init);
  }
}

/** Waits until that many records have ended, and no other is left. */
export const untilEnded = (box, count, timeoutMs = undefined) =>
  until(
    () => `${count} runs have ended: ${JSON.stringify(storedRuns(box).slice(0, 50))}`,
    () => {
      const runs = storedRuns(box);
      return runs.length >= count && runs.every((run) => run.ended_at !== null);
    },
    timeoutMs,
  );
