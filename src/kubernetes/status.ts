/** What Kubernetes says of a Pod, as one of three states. Pure. */
import { CONTAINER } from "./manifest.ts";

interface Cause {
  reason?: string;
  message?: string;
}

interface ContainerStatus {
  name: string;
  state?: { running?: object; waiting?: Cause; terminated?: Cause & { exitCode?: number } };
}

/** As much of a Pod as is read here. */
export interface PodObject {
  metadata?: { deletionTimestamp?: string };
  spec?: { nodeName?: string };
  status?: Cause & {
    phase?: string;
    conditions?: (Cause & { type: string; status: string })[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export type PodState =
  | { state: "pending"; why: string }
  | { state: "running"; node: string }
  | { state: "ended"; why: string; isPastDeadline?: boolean };

export const DELETED = { state: "ended", why: "it was deleted" } satisfies PodState;

const wordsOf = (cause: Cause | undefined): string => [cause?.reason, cause?.message].filter(Boolean).join(": ");

const conditionOf = (status: PodObject["status"], type: string) =>
  status?.conditions?.find((each) => each.type === type);

/** Why Kubernetes has chosen to end it, as for a drain or a Pod of higher priority. Empty when it has not. */
export function disruptionOf({ status }: PodObject): string {
  const disruption = conditionOf(status, "DisruptionTarget");
  return disruption?.status === "True" ? wordsOf(disruption) : "";
}

/** A Pod that is being deleted still counts as running until its container has ended: its node may be cut off. */
export function podState({ metadata, spec, status = {} }: PodObject): PodState {
  const own = status.containerStatuses?.find(({ name }) => name === CONTAINER)?.state;
  const isOver = status.phase === "Failed" || status.phase === "Succeeded" || own?.terminated !== undefined;
  if (!isOver && own?.running) return { state: "running", node: spec?.nodeName ?? "" };

  if (isOver || metadata?.deletionTimestamp) {
    const why = wordsOf(status) || disruptionOf({ status });
    if (why) return { state: "ended", why, isPastDeadline: status.reason === "DeadlineExceeded" };
    if (metadata?.deletionTimestamp) return DELETED;
    const failed =
      own?.terminated ??
      status.initContainerStatuses?.find(({ state }) => state?.terminated?.exitCode)?.state?.terminated;
    return { state: "ended", why: `${wordsOf(failed) || status.phase} (exit code ${failed?.exitCode ?? "unknown"})` };
  }

  const scheduled = conditionOf(status, "PodScheduled");
  const waiting = status.initContainerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting ?? own?.waiting;
  return { state: "pending", why: wordsOf(scheduled?.status === "False" ? scheduled : waiting) || "Pending" };
}
