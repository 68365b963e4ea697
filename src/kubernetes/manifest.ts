/** The Pod of a run. It only waits: each step is started in it through `kubectl exec`. */

import { parse, stringify } from "yaml";
import { isObject } from "../agents/json.ts";
import type { Runner } from "../config/model.ts";
import { FileError, MIB, readText } from "../platform/files.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf, SetUpError } from "../text/errors.ts";

export const CONTAINER = "run";
/** The Pod's own volume, which holds all that Harness puts there. The scripts know it too. */
export const ROOT = "/harness";

/** An end in the midst of a step leaves Harness time to ask Kubernetes why; see `follow` in scripts/steps.sh. */
const ON_TERM = `rm ${ROOT}/followed 2>/dev/null && sleep 5; exit`;
/** As process 1 it collects the orphans, and it must ask for the signal that ends it. */
const WAIT = `trap '${ON_TERM}' TERM; while :; do sleep 3600 & wait; done`;
const USER = 1000;

export type Manifest = { [key: string]: unknown };

export interface PodIdentity {
  name: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  /** After this long Kubernetes ends it, should Harness never come back. Null is never. */
  deadlineMs: number | null;
}

/** Throws a `UserError` that says what is wrong with `pod_file`. */
export function manifestOf(runner: Runner, { name, labels, annotations, deadlineMs }: PodIdentity): Manifest {
  const { image, cpu, memory, secrets, podFile } = runner;
  const container = {
    name: CONTAINER,
    image,
    command: ["sh", "-c", WAIT],
    envFrom: secrets.map((secret) => ({ secretRef: { name: secret } })),
    resources: { requests: { ...(cpu && { cpu }), ...(memory && { memory }) }, limits: { ...(memory && { memory }) } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    volumeMounts: [{ name: "harness", mountPath: ROOT }],
  };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels: { "app.kubernetes.io/managed-by": "harness", ...labels }, annotations },
    spec: {
      restartPolicy: "Never",
      ...(deadlineMs && { activeDeadlineSeconds: Math.ceil(deadlineMs / SECOND) }),
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: USER,
        runAsGroup: USER,
        seccompProfile: { type: "RuntimeDefault" },
      },
      // Otherwise a Pod on a silent node is evicted after five minutes, while it may well be working.
      tolerations: ["unreachable", "not-ready"].map((state) => ({
        key: `node.kubernetes.io/${state}`,
        operator: "Exists",
        effect: "NoExecute",
      })),
      containers: [container],
      volumes: [{ name: "harness", emptyDir: {} }],
    },
  };
  return podFile === null ? pod : (merged(pod, readPodFile(podFile), podFile) as Manifest);
}

export const asYaml = (manifest: Manifest): string => stringify(manifest, { lineWidth: 0, version: "1.1" });

function readPodFile(path: string): Manifest {
  try {
    // Kubernetes reads YAML 1.1, in which `0400` is octal and `yes` is true.
    const document: unknown = parse(readText(path, MIB), { version: "1.1", logLevel: "error" }) ?? {};
    if (isObject(document)) return document;
    throw new Error("it is not a map, as a Pod is");
  } catch (error) {
    const [cause] = messageOf(error).split(/:?\n/);
    throw new SetUpError(error instanceof FileError ? `pod_file ${cause}` : `pod_file ${path}: ${cause}`);
  }
}

/** What Harness relies on, to find the Pod and to keep it waiting. */
const RESERVED =
  /^\.(kind|metadata\.(name|generateName|namespace)|spec\.(restartPolicy|containers\.run\.(command|args)))$/;

/** Maps merge, and null removes a key. An item of a list merges with the item of the same `name`, or else is added. */
function merged(ours: unknown, theirs: unknown, file: string, path = ""): unknown {
  if (RESERVED.test(path) && ours !== theirs)
    throw new SetUpError(`pod_file ${file} sets ${path.slice(1)}, which is Harness's to set. Take it out`);
  if (isObject(ours) && isObject(theirs)) {
    const changes = Object.entries(theirs).map(([key, value]) => [
      key,
      merged(ours[key], value, file, `${path}.${key}`),
    ]);
    return Object.fromEntries(
      Object.entries({ ...ours, ...Object.fromEntries(changes) }).filter(([, value]) => value !== null),
    );
  }
  if (!Array.isArray(ours) || !Array.isArray(theirs)) return theirs;
  const list = [...ours];
  for (const item of theirs) {
    const index = item?.name === undefined ? -1 : ours.findIndex((each) => each.name === item.name);
    if (index < 0) list.push(item);
    else list[index] = merged(ours[index], item, file, `${path}.${item.name}`);
  }
  return list;
}
