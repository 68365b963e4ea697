/** One Pod, reached through kubectl. A cluster that does not answer is asked again: silence never counts as an end. */
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, doubled, formatDuration, HOUR, SECOND } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { type Call, complaintIn, kubectl, type Reply, type Target } from "./kubectl.ts";
import { CONTAINER, type Manifest } from "./manifest.ts";
import call from "./scripts/call.sh" with { type: "text" };
import parcels from "./scripts/parcels.sh" with { type: "text" };
import steps from "./scripts/steps.sh" with { type: "text" };
import { DELETED, disruptionOf, type PodObject, type PodState, podState } from "./status.ts";

/** The script goes on stdin, since an argument of `kubectl exec` becomes part of a URL. */
const EVALUATE_FIRST_LINE = 'IFS= read -r script && eval "$(printf %b "$script")"';

/** The `sh` that runs in a Pod. It is sent with every call, so an image needs nothing of Harness's. */
const SCRIPT_LINE = `${[steps, parcels, call]
  .join("")
  .replace(/^\s*#.*\n/gm, "")
  .replaceAll("\\", "\\\\")
  .replaceAll("\n", "\\n")}\n`;

/** The Pod will do no more. `isLost` when that is because Harness stayed away too long. */
export class PodEnded extends UserError {
  readonly isLost: boolean;

  constructor(message: string, isLost = false) {
    super(message);
    this.isLost = isLost;
  }
}

export interface PodAddress extends Target {
  name: string;
}

export interface PodOwner {
  /** Throws when the Pod is no longer this process's to touch. */
  requireOwnership(): void;
  /** Told what Harness is waiting for, and null once the wait is over. */
  waiting(why: string | null): void;
  /** Until when, by `Date.now`, a Pod that is out of reach may still be working. */
  deadline: number | null;
}

/** A call to a function of the Pod's script. Each can be made again, which is done when contact breaks. */
export interface PodCall extends Pick<Call, "read"> {
  args(): string[];
  input?(): Readable;
  /** An hour, when left out. 0 is no limit. */
  limitMs?: number;
}

/** Refusals that waiting will not mend. */
const FINAL_REFUSALS = [
  // A full quota is refused as `Forbidden` too, and does pass.
  /^Error from server \((Forbidden|NotFound|BadRequest|Invalid|RequestEntityTooLarge)\)(?!.*exceeded quota)/m,
  /^The .* is invalid/m,
  // An admission webhook or policy chooses the reason in brackets, or gives none. One that is down does not say this.
  /(admission webhook|AdmissionPolicy) .* denied (the )?request/,
];
export const isRefusal = (complaint: string): boolean => FINAL_REFUSALS.some((pattern) => pattern.test(complaint));
const NOT_FOUND = /\(NotFound\): (pods|namespaces) "/;

export class Pod {
  readonly name: string;
  readonly owner: PodOwner;
  readonly #target: Target;
  /** What to say once it is not found. Kubernetes forgets an eviction together with the Pod. */
  #gone: PodState = DELETED;
  /** A Pod that has been given up stays so: a step that comes back into reach would be half done. */
  #givenUp: PodEnded | undefined;

  constructor({ name, context, namespace }: PodAddress, owner: PodOwner) {
    this.name = name;
    this.owner = owner;
    this.#target = { context, namespace };
  }

  /** The fixed name makes sure that the Pod is created once, however often this is called. */
  async create(manifest: Manifest, signal: AbortSignal): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#kubectl(["create", "--filename=-"], { input: [JSON.stringify(manifest)], signal });
      if (reply.ok || reply.stderr.includes("(AlreadyExists)")) return;
      await this.#tryLater(reply, attempt, signal);
    }
  }

  /** Waits until its container runs, and returns its node. */
  async untilRunning(signal: AbortSignal): Promise<string> {
    // Silence ends a watch. With `--request-timeout`, kubectl inside a cluster would not use its service account.
    const watch = ["--watch", '--output=jsonpath={@}{"\\n"}'];
    for (let attempt = 0; ; attempt++) {
      const isDecided = new AbortController();
      let state: PodState | undefined;
      const read = async (output: Readable): Promise<void> => {
        for await (const line of readLines(output)) {
          if (line.endsWith("}")) state = this.#stateIn(line);
          if (state?.state === "pending") this.owner.waiting(state.why);
          else if (state) return isDecided.abort();
        }
      };
      const reply = await this.#kubectl(["get", "pod", this.name, ...watch], {
        read,
        signal: AbortSignal.any([signal, isDecided.signal]),
      }).catch((error) => (isDecided.signal.aborted ? undefined : Promise.reject(error)));
      if (state?.state === "running") return state.node;
      this.#throwIfEnded(reply && NOT_FOUND.test(reply.stderr) ? this.#gone : state);
      if (reply && !state) await this.#tryLater(reply, attempt, signal);
    }
  }

  /** The first call. It checks that the image has `tools` beside the basic ones, and returns the home folder of steps. */
  async greet(tools: string[], signal: AbortSignal): Promise<string> {
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#exec({ args: () => ["greet", ...tools] }, signal);
      if (reply.ok) return reply.stdout.trim();
      await this.#tryLater(reply, attempt, signal);
    }
  }

  /** Returns what the function printed. Throws `PodEnded`, or a `UserError` with the function's own words. */
  async call(call: PodCall): Promise<string> {
    const { limitMs = HOUR } = call;
    if (this.#givenUp) throw this.#givenUp;
    let heardAt = Date.now();
    for (let attempt = 0; ; attempt++) {
      const signal = limitMs > 0 ? AbortSignal.timeout(limitMs) : undefined;
      const reply = await this.#exec(call, signal).catch((error) => {
        throw signal?.aborted ? new UserError(`pod ${this.name} took more than ${formatDuration(limitMs)}`) : error;
      });
      if (reply.ok) return reply.stdout;
      if (reply.began) [attempt, heardAt] = [0, Date.now()];
      const why = complaintIn(reply);
      if (Date.now() > (this.owner.deadline ?? heardAt + DAY)) {
        this.#givenUp = new PodEnded(`pod ${this.name} is out of reach, and past its deadline: ${why}`, true);
        throw this.#givenUp;
      }
      this.owner.waiting(`out of reach: ${why}`);
      await sleep(pauseAfter(attempt));
    }
  }

  /** One try at a call. It is not `ok` when contact failed, and the Pod is not known to have ended. */
  async #exec({ args, input, read }: PodCall, signal: AbortSignal | undefined): Promise<Reply & { began: boolean }> {
    async function* scriptAndInput(): AsyncGenerator<string | Uint8Array> {
      yield SCRIPT_LINE;
      if (input) yield* input();
    }
    const command = ["sh", "-c", EVALUATE_FIRST_LINE, "sh", ...args()];
    const exec = ["exec", "--stdin", `--container=${CONTAINER}`, this.name, "--", ...command];
    const reply = await this.#kubectl(exec, { input: scriptAndInput(), read, signal });
    // kubectl's own exit status does not tell a broken connection from the script's end.
    const { began, status, stderr } = readStderr(reply.stderr);
    if (status !== 0) this.#throwIfEnded(await this.#state());
    if (status !== undefined) this.owner.waiting(null);
    if (status)
      throw new UserError(complaintIn({ stderr: stderr.trim() || `${args()[0]} failed with status ${status}` }));
    return { ok: status === 0, began, stdout: reply.stdout, stderr };
  }

  /** Returns why it could not be deleted, if it could not. */
  async delete(attempts: number): Promise<string | undefined> {
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#kubectl(["delete", "pod", this.name, "--ignore-not-found", "--wait=false"]);
      if (reply.ok) return undefined;
      if (attempt + 1 >= attempts || isRefusal(reply.stderr)) return complaintIn(reply);
      await sleep(pauseAfter(attempt));
    }
  }

  /** Reads why Kubernetes is ending the Pod, which it forgets once the Pod is gone. */
  async noteEnding(): Promise<void> {
    await this.#state();
  }

  /** Undefined when the cluster does not say. */
  async #state(): Promise<PodState | undefined> {
    const reply = await this.#kubectl(["get", "pod", this.name, "--output=json"]);
    if (reply.ok) return this.#stateIn(reply.stdout);
    return NOT_FOUND.test(reply.stderr) ? this.#gone : undefined;
  }

  #stateIn(json: string): PodState {
    const pod: PodObject = JSON.parse(json);
    const why = disruptionOf(pod);
    if (why) this.#gone = { state: "ended", why };
    return podState(pod);
  }

  #throwIfEnded(state: PodState | undefined): void {
    if (state?.state === "ended") throw new PodEnded(`pod ${this.name} ended: ${state.why}`, state.isPastDeadline);
  }

  async #tryLater(reply: Reply, attempt: number, signal: AbortSignal): Promise<void> {
    if (isRefusal(reply.stderr)) throw new PodEnded(complaintIn(reply));
    this.owner.waiting(complaintIn(reply));
    await sleep(pauseAfter(attempt), undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  #kubectl(args: string[], call?: Call): Promise<Reply> {
    this.owner.requireOwnership();
    return kubectl(this.#target, args, call);
  }
}

/** What a call's stderr tells: whether the script began, its status if it ended, and all else that was said. */
function readStderr(stderr: string): { began: boolean; status: number | undefined; stderr: string } {
  const status = /harness-status (\d+)\n/.exec(stderr)?.[1];
  return {
    began: stderr.includes("harness-began\n"),
    status: status === undefined ? undefined : Number(status),
    stderr: stderr.replace(/harness-(began|status \d+)\n/g, ""),
  };
}

/** Unlike `readline`, it ends when the stream is destroyed. */
async function* readLines(output: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const text of output.setEncoding("utf8")) {
    const lines = `${rest}${text}`.split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

const pauseAfter = (attempt: number): number => doubled(SECOND / 2, attempt, 10 * SECOND);
