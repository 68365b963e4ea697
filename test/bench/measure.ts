import { dlopen } from "bun:ffi";
import { readdirSync, readFileSync } from "node:fs";

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Median wall time in ms of each command, taken in turns so that a busy spell hits them all alike. */
export function timeCommands(commands, rounds = 31) {
  const times = commands.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, { argv, env, cwd }] of commands.entries()) {
      const start = performance.now();
      const { exitCode, stderr } = Bun.spawnSync(argv, { env, cwd, stdout: "ignore" });
      if (exitCode !== 0) throw new Error(`${argv.join(" ")} exited with ${exitCode}: ${stderr}`);
      // The first round only warms the caches.
      if (round > 0) times[index].push(performance.now() - start);
    }
  }
  return times.map(median);
}

export const rssMb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

export const descriptors = (pid) => readdirSync(`/proc/${pid}/fd`).length;

const libc = dlopen("libc.so.6", {
  clock_getcpuclockid: { args: ["int", "ptr"], returns: "int" },
  clock_gettime: { args: ["int", "ptr"], returns: "int" },
}).symbols;

/** A process's time on a CPU so far. /proc has it only in steps of 10 ms, or without the threads that have ended. */
export function cpuMs(pid) {
  const [clock, time] = [new Int32Array(1), new BigInt64Array(2)];
  if (libc.clock_getcpuclockid(pid, clock) || libc.clock_gettime(clock[0], time))
    throw new Error(`no CPU clock for ${pid}`);
  return Number(time[0]) * 1000 + Number(time[1]) / 1e6;
}

/** What has been reported: `[value, unit]` by the name of the work. */
export const figures = new Map();

/** The figures of a report that another process has printed. */
export function figuresIn(table) {
  const rows = table.matchAll(/^\| (.+?) \| ([\d.]+) ?(.*?) \|/gm);
  return new Map([...rows].map(([, work, value, unit]) => [work, [Number(value), unit]]));
}

/** One line of the report: `value` set against `reference`, and whether `holds` for their ratio, if there is a target. */
export function report(work, unit, value, reference, target, holds) {
  const figure = (number) => `${number.toFixed(number < 100 ? 1 : 0)} ${unit}`.trim();
  figures.set(work, [value, unit]);
  const ratio = value / reference[1];
  const cells = [
    work,
    figure(value),
    `${figure(reference[1])} (${reference[0]})`,
    `${ratio.toFixed(2)}×`,
    target,
    holds && (holds(ratio) ? "met" : "**missed**"),
  ];
  console.log(`| ${cells.join(" | ")} |`);
}
