import { expect } from "bun:test";
import { HOUR } from "../../src/text/duration.ts";
import { pidsIn, resident, staying, untilGone, untilStarts, untilView } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";

const clock = (time) => new Date(time).toISOString().slice(11, 16);
/** A daily window that starts and ends so many hours from now. */
const hours = (from, to) =>
  `operating_hours = "TZ=UTC ${clock(Date.now() + from * HOUR)}-${clock(Date.now() + to * HOUR)}"`;
const pal = (window) => resident("pal", staying("pal"), `enabled = true\n${window}`);
const WAITING = { state: "stopped", last_exit: "outside operating_hours" };

scenario("a resident runs only in its hours, and a stop by hand outlasts them", async (box) => {
  box.config(pal(hours(2, 3)));
  await box.serve();
  await untilView(box, "pal", WAITING);
  expect((await box.run(["start", "pal"])).stdout).toBe("pal: stopped: outside operating_hours\n");

  box.config(pal(hours(-1, 1)));
  const [pid] = await untilStarts(box, "pal");
  await untilView(box, "pal", { state: "running", last_exit: null });

  box.config(pal(hours(2, 3)));
  await untilGone(pid);
  await untilView(box, "pal", WAITING);

  await box.run(["stop", "pal"]);
  box.config(pal(hours(-1, 1)));
  await box.run(["reload"]);
  await untilView(box, "pal", { state: "stopped", last_exit: null });
  expect(pidsIn(box, "pal")).toEqual([pid]);
});

scenario("a resident's argv is its whole process", async (box) => {
  const argv = ["sh", "-c", `echo "$1" >~/seen; ${staying("job")}`, "sh", "{{harness.name}} {workdir}"];
  box.config(job({ harness: "command", argv, enabled: true }));
  await box.serve();
  await untilStarts(box, "job");
  expect(box.read("seen")).toBe("job {workdir}\n");
});

scenario("next gives the times that serve will use, and names its zone", async (box) => {
  box.config(job({ command: ["true"], schedule: "0 9 * * *" }));
  const next = (args, TZ) => box.run(["next", ...args, "--from", "2090-01-01T00:00Z", "-n", "1"], { env: { TZ } });
  expect((await next(["job", "--json"], "America/New_York")).stdout).toContain("2090-01-01T14:00:00Z");

  await box.serve([], { env: { TZ: "Australia/Darwin" } });

  expect((await next(["job", "--json"], "America/New_York")).stdout).toContain("2090-01-01T23:30:00Z");
  expect((await next(["job"], "America/New_York")).stdout).toContain("2090-01-02 09:00:00 Australia/Darwin");
  expect((await next(["--schedule", "0 9 * * *", "--json"], "UTC")).stdout).toContain("2090-01-01T09:00:00Z");
  expect((await next(["job"], "Australia/Darwin")).stdout).not.toContain("Darwin");
});

scenario("a TZ that is a POSIX rule gives its offset, or a warning that names timezone", async (box) => {
  box.config(job({ command: ["true"], schedule: "0 9 * * *" }));
  const env = { TZ: "JST-9" };
  const { stdout, stderr } = await box.run(["next", "--json", "--from", "2090-01-01T12:00Z", "-n", "1"], { env });
  const isHonoured = stdout.includes("2090-01-02T00:00:00Z");
  const warns = async (TZ) => JSON.stringify(await box.json(["validate"], { env: { TZ } })).includes("Set timezone");

  expect([stderr.includes("Set timezone"), await warns("JST-9")]).toEqual([!isHonoured, !isHonoured]);
  expect([await warns("UTC0"), await warns("Atlantic/Reykjavik")]).toEqual([false, false]);
});

scenario("--since takes weeks", async (box) => {
  box.config(job({ command: ["true"] }));
  await box.run(["run", "job"]);
  expect(await box.json(["runs", "--since", "1w"])).toHaveLength(1);
});
