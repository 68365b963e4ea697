/** The keys of `[runner.NAME]`. */
import type { Keys } from "./fields.ts";
import * as is from "./value-types.ts";

/** The pool of the runs that have no runner. No runner may have this name. */
export const LOCAL_POOL = "local";

const LABEL = "[a-z\\d]([a-z\\d-]*[a-z\\d])?";

const namespace = is.matching(
  new RegExp(`^(?=.{1,63}$)(${LABEL})$`),
  "a Kubernetes name: up to 63 lower-case letters, digits and inner dashes",
  (name) => name,
);

const secretName = is.matching(
  new RegExp(`^(?=.{1,253}$)(${LABEL}(\\.${LABEL})*)$`),
  "a Kubernetes name: lower-case letters, digits, and inner dashes and dots",
  (name) => name,
);

const image = is.matching(
  /^(\w[\w.:/@[\]-]*)$/,
  'the name of an image, such as "example.org/agents:1"',
  (name) => name,
);

/** A Kubernetes quantity of `least` or more, kept as it is spelled. `units` says what each suffix multiplies by. */
function quantity(expected: string, least: number, units: Record<string, number>): is.ValueType<string> {
  const form = new RegExp(`^((?:\\d+\\.?\\d*|\\.\\d+)(?:[eE]\\d{1,2}$)?)(${Object.keys(units).join("|")})?$`);
  return {
    expected,
    schema: { type: ["string", "number"], pattern: form.source, minimum: least },
    read(value) {
      const [text, count, unit = ""] = (typeof value !== "object" && form.exec(String(value))) || [];
      return Number(count) * (units[unit] ?? 1) >= least ? text : undefined;
    },
  };
}

const cpu = quantity('a number of cores, such as "2" or "500m"', 0.001, { m: 0.001 });

/** Kubernetes would take "512m" for half a byte and "512" for 512 bytes, which nobody means. */
const memory: is.ValueType<string> = {
  ...quantity('a Kubernetes quantity of "1M" or more, such as "512Mi" or "4Gi"', 1e6, {
    ...{ k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 },
    ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60 },
  }),
  remedy(value) {
    const [, count, unit] = /^([1-9][\d.]*) ?([mgt])i?b?$/i.exec(typeof value === "string" ? value : "") ?? [];
    return unit && `Did you mean "${count}${unit.toUpperCase()}i"?`;
  },
};

export const RUNNER_KEYS = {
  kind: { type: is.oneOf(["kubernetes"]), default: "kubernetes", help: "What places the runs" },
  image: { type: image, help: "The image of each run's Pod. It needs sh, git and the agent" },
  context: { type: is.filledText, help: "The kubectl context; its current one when left out" },
  namespace: { type: namespace, help: "Where the Pods go; the context's namespace when left out" },
  cpu: { type: cpu, help: "The cores that each Pod asks for" },
  memory: { type: memory, help: "The memory that each Pod gets" },
  secrets: { type: is.listOf(secretName), help: "Secrets that become each Pod's environment" },
  pod_file: { type: is.path, help: "A YAML file that is merged into each Pod" },
  max_concurrent: { type: is.wholeNumber(1), default: 10, help: "How many runs it has at once, apart from [budget]'s" },
  start_timeout: { type: is.duration, default: "10m", help: "How long a Pod may take to start" },
} satisfies Keys;
