import { until } from "../support/wait.ts";
import { withBoxes } from "./fleet.ts";
import { descriptors, report, rssMb } from "./measure.ts";

const SETTLE_MS = 15_000;

/** Has serve run the command `times` times in a row, and reports what that left behind in it. */
function endure(work, command, times) {
  return withBoxes([`[harness.job]\ncommand = ${JSON.stringify(command)}`], async (box) => {
    const { pid } = await box.serve();
    const api = async (path, method) =>
      (await fetch(`http://localhost/v1/harnesses/job${path}`, { unix: `${box.state}/serve.sock`, method })).json();
    await Bun.sleep(SETTLE_MS);
    const [rss, open] = [rssMb(pid), descriptors(pid)];

    for (let done = 0; done < times; done++) {
      const { id } = await api("/trigger", "POST");
      await Bun.sleep(4);
      const ended = async () => {
        const { last_run } = await api("");
        return last_run?.id === id && last_run;
      };
      const { outcome } = await until(`run ${id} ends`, ended, 600_000);
      if (outcome !== "success") throw new Error(`run ${id} was ${outcome}`);
    }

    await Bun.sleep(SETTLE_MS);
    const [rssAfter, openAfter] = [rssMb(pid), descriptors(pid)];
    report(`RSS after ${work}`, "MB", rssAfter, ["before", rss], "within 30 MB", () => rssAfter - rss <= 30);
    // The benchmark's own connection to the API is one.
    report(`Descriptors after ${work}`, "", openAfter - 1, ["before", open], "none leaked", (ratio) => ratio <= 1);
  });
}

export const flood = () =>
  endure(
    "a run that prints 1 GB",
    ["sh", "-c", "yes 'a line of output of an ordinary length' | head -c 1000000000"],
    1,
  );

export const repetition = () => endure("10,000 runs", ["true"], 10_000);
