/** Every call to kubectl. None blocks, and none can hang. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { MIB } from "../platform/files.ts";
import { signal } from "../platform/process-table.ts";
import { formatDuration, SECOND } from "../text/duration.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { abridge, oneLine } from "../text/plain.ts";

/** A call that has printed nothing for this long is ended. */
const LONGEST_SILENCE = 30 * SECOND;
const MOST_STDERR = 8192;
const MOST_STDOUT = 16 * MIB;

/** A context or a namespace that is null is left for kubectl to choose. */
export interface Target {
  context: string | null;
  namespace: string | null;
}

export interface Call {
  input?: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
  /** Takes the output in place of `stdout`. When it throws, so does the call. */
  read?(output: Readable): Promise<void>;
  /** Ends the call, which then throws the reason. */
  signal?: AbortSignal;
}

export interface Reply {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** A kubectl that cannot be started is a call that failed, like any other: it says nothing of the cluster. */
export async function kubectl(target: Target, args: string[], call: Call = {}): Promise<Reply> {
  call.signal?.throwIfAborted();
  return start(target, args).then(
    (child) => converse(child, call),
    (error) => ({ ok: false, stdout: "", stderr: messageOf(error) }),
  );
}

async function start(target: Target, args: string[]): Promise<ChildProcessWithoutNullStreams> {
  const env = inheritedEnvironment();
  const flags = Object.entries(target).flatMap(([name, value]) => (value === null ? [] : `--${name}=${value}`));
  // Detached, so that a login plugin cannot ask on the terminal, and Ctrl-C there cuts no transfer short.
  const child = spawn(requireExecutable("kubectl", env, "/"), [...flags, ...args], { env, detached: true });
  // Without a pid, the cause follows as an event.
  if (child.pid === undefined) await once(child, "spawn");
  return child;
}

async function converse(child: ChildProcessWithoutNullStreams, call: Call): Promise<Reply> {
  const end = (): void => {
    if (child.pid && child.exitCode === null && child.signalCode === null) signal(-child.pid, "SIGKILL");
    // A plugin's own child could hold the pipes open.
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
  };

  const reply = { ok: false, stdout: "", stderr: "" };
  let isSilent = false;
  const silence = setTimeout(() => {
    isSilent = true;
    end();
  }, LONGEST_SILENCE);
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    silence.refresh();
    // A refusal says what it is at its start, and a script gives its status at the end.
    if (text.trim()) reply.stderr = abridge(reply.stderr + text, MOST_STDERR);
  });
  const input = Readable.from(call.input ?? []);
  input.on("error", (error) => child.emit("error", error)).pipe(child.stdin.on("error", () => {}));
  const collect = async (output: Readable): Promise<void> => {
    for await (const text of output.setEncoding("utf8")) {
      reply.stdout += text;
      if (reply.stdout.length > MOST_STDOUT) throw new UserError(`kubectl printed over ${MOST_STDOUT / MIB} MiB`);
    }
  };

  call.signal?.addEventListener("abort", end);
  try {
    const closed = new Promise((resolve, reject) => child.on("error", reject).once("close", resolve));
    const [code] = await Promise.all([closed, (call.read ?? collect)(child.stdout)]);
    reply.ok = code === 0;
  } catch (error) {
    if (!isSilent && !call.signal?.aborted) throw error;
  } finally {
    call.signal?.removeEventListener("abort", end);
    clearTimeout(silence);
    input.destroy();
    end();
  }
  call.signal?.throwIfAborted();
  return isSilent
    ? { ...reply, ok: false, stderr: `${reply.stderr}\nno answer for ${formatDuration(LONGEST_SILENCE)}` }
    : reply;
}

/** Why a call failed, without kubectl's log lines, which repeat it. */
export function complaintIn({ stderr }: Pick<Reply, "stderr">): string {
  const lines = stderr.split("\n").filter((line) => !/^[EIW]\d{4} \d\d:/.test(line));
  return abridge(oneLine(lines.join(" ")) || oneLine(stderr), 600) || "kubectl was cut off";
}

/**
 * Names what kubectl would choose now, so that a `use-context` in another window cannot lead a run astray.
 * Throws `UserError` when there is no kubectl.
 */
export async function pinned({ context, namespace }: Target): Promise<Target> {
  const env = inheritedEnvironment();
  requireExecutable("kubectl", env, "/");
  if (context !== null && namespace !== null) return { context, namespace };
  const query = '--output=jsonpath={.contexts[0].name}{"\\n"}{.contexts[0].context.namespace}';
  const reply = await kubectl({ context, namespace: null }, ["config", "view", "--minify", query]);
  // Inside a cluster kubectl needs no config, and goes by the service account.
  const isInCluster = Boolean(env.KUBERNETES_SERVICE_HOST);
  if (!reply.ok && isInCluster && context === null) return { context, namespace };
  if (!reply.ok) throw new UserError(`kubectl: ${complaintIn(reply)}`);
  const [current = "", itsNamespace] = reply.stdout.split("\n");
  const implied = isInCluster ? null : "default";
  return { context: current, namespace: namespace ?? (itsNamespace || implied) };
}
