/** Each runner that a harness uses: kubectl, the cluster, the rights, and a real Pod of the image. */
import { programOf } from "../../agents/invocation.ts";
import { agentsOf, type OneShot, type Runner } from "../../config/model.ts";
import { complaintIn, kubectl, pinned, type Target } from "../../kubernetes/kubectl.ts";
import { manifestOf } from "../../kubernetes/manifest.ts";
import { Pod } from "../../kubernetes/pod.ts";
import { findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { formatDuration, MINUTE } from "../../text/duration.ts";
import { messageOf, UserError } from "../../text/errors.ts";
import { error, type Finding, named, ok, perGroup, warning } from "./finding.ts";

interface RunnerUse {
  harness: OneShot;
  runner: Runner;
}

const RIGHTS = [
  "create pods",
  "get pods",
  "list pods",
  "watch pods",
  "delete pods",
  "create pods/exec",
  "get pods/exec",
];
const LONGEST_START = MINUTE;
/** The reasons for `Pending` that a wait of a minute will not mend. */
const STUCK = /^(Err|Invalid|ImagePullBackOff|CreateContainer)/;

export async function checkRunners(uses: RunnerUse[], servePath: string | undefined): Promise<Finding[]> {
  const env = inheritedEnvironment();
  if (!findExecutable("kubectl", env, "/"))
    return [error("runner", `kubectl (for ${named(uses)}) is not on PATH`, "Install it.")];
  const findings = await Promise.all(perGroup(uses, ({ runner }) => runner.name, checkRunner));
  if (servePath !== undefined && !findExecutable("kubectl", { PATH: servePath }, "/"))
    findings.push([
      error("runner", "kubectl is on this shell's PATH, but not on serve's", "Start serve from this shell."),
    ]);
  return findings.flat();
}

async function checkRunner({ runner }: RunnerUse, users: RunnerUse[]): Promise<Finding[]> {
  const subject = `${runner.name} (for ${named(users)})`;
  let target: Target;
  let lacking: string[];
  try {
    target = await pinned(runner);
    lacking = await lackingRights(target);
  } catch (fault) {
    return [
      error(
        "runner",
        `${subject}: ${messageOf(fault)}`,
        "Mend kubectl's context or login, until `kubectl get pods` works.",
      ),
    ];
  }
  const place = `${target.context === null ? "this cluster" : `context ${target.context}`}${target.namespace === null ? "" : `, namespace ${target.namespace}`}`;
  if (lacking.length > 0) {
    const message = `${subject}: in ${place}, kubectl may not ${lacking.join(", ")}`;
    return [error("runner", message, "Grant the role in docs/example/kubernetes/rbac.yaml.")];
  }
  return [
    ok("runner", `${subject}: kubectl has the rights that it needs in ${place}`),
    await checkImage(runner, target, users),
  ];
}

async function lackingRights(target: Target): Promise<string[]> {
  const isGranted = async (right: string): Promise<boolean> => {
    const [verb = "", resource = "", part] = right.split(/[ /]/);
    const reply = await kubectl(target, ["auth", "can-i", verb, resource, ...(part ? [`--subresource=${part}`] : [])]);
    if (!/^(yes|no)\b/.test(reply.stdout)) throw new UserError(complaintIn(reply));
    return reply.ok;
  };
  // One alone first, so that a login plugin is asked once.
  const granted = [await isGranted(RIGHTS[0] as string), ...(await Promise.all(RIGHTS.slice(1).map(isGranted)))];
  return RIGHTS.filter((_, index) => !granted[index]);
}

/** What must be in the image. A set-up may install the rest, and a relative path is the worktree's. */
function programsNeededInImage({ harness }: RunnerUse): string[] {
  const { worktree, check, env } = harness;
  const programs = worktree?.setup ? [worktree.setup[0]] : [...agentsOf(harness).map(programOf), check?.[0]];
  const fixed = programs.flatMap((name) => (name && !/\{\w+\}|^[^/]+\//.test(name) && !env.PATH ? name : []));
  return worktree ? ["git", ...fixed] : fixed;
}

async function checkImage(runner: Runner, target: Target, users: RunnerUse[]): Promise<Finding> {
  const subject = `${runner.name}: a Pod of ${runner.image}`;
  const programs = [...new Set(users.flatMap(programsNeededInImage))];
  const name = `harness-doctor-${crypto.randomUUID().slice(0, 8)}`;
  const limitMs = Math.min(runner.startTimeoutMs, LONGEST_START);
  const stuck = new AbortController();
  const late = AbortSignal.timeout(limitMs);
  const signal = AbortSignal.any([stuck.signal, late]);
  let pending = "kubectl gave no answer";
  const waiting = (why: string | null): void => {
    pending = why ?? pending;
    if (STUCK.test(pending)) stuck.abort(new UserError(pending));
  };
  const pod = new Pod({ ...target, name }, { deadline: null, requireOwnership() {}, waiting });
  try {
    await pod.create(manifestOf(runner, { name, labels: {}, deadlineMs: 2 * LONGEST_START }), signal);
    await pod.untilRunning(signal);
    await pod.greet(programs, signal);
    return ok("runner", `${subject} starts${programs.length > 0 ? `, and has ${programs.join(", ")}` : ""}`);
  } catch (fault) {
    if (!late.aborted)
      return error("runner", `${subject}: ${messageOf(fault)}`, `Mend the image, or [runner.${runner.name}].`);
    const remedy = "A first pull or a new node can take longer than that. Ask again, and then look at cpu and memory.";
    return warning("runner", `${subject} did not start within ${formatDuration(limitMs)}: ${pending}`, remedy);
  } finally {
    await pod.delete(1);
  }
}
