import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { capture } from "../../platform/capture.ts";
import { canonical, home } from "../../platform/paths.ts";
import { MINUTE } from "../../text/duration.ts";
import { explainFault, type Policy, readReport, wrapperFor } from "./job.ts";

/** Gives `work` a path for the report of a wrapper that belongs to no run. */
export async function withReportFile<T>(work: (path: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "harness-"));
  return work(join(folder, "report.json")).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** Runs a real confined command, with the tools on `path`. Undefined when that works; else why not, with the remedy. */
export function sandboxFault(path = process.env.PATH ?? ""): Promise<string | undefined> {
  const hidden = [canonical(home())];
  return withReportFile(async (report) => {
    const policy: Policy = {
      hidden,
      read: [],
      masked: [],
      write: [],
      frozen: [],
      domains: [],
      unixSockets: false,
      stateFolder: dirname(report),
    };
    const { argv, env } = wrapperFor({ policy, cwd: "/", report }, ["/bin/sh", "-c", ":"], {});
    const { ok, output } = await capture(argv, { env: { ...env, PATH: path }, cwd: "/", timeoutMs: MINUTE });
    return ok ? undefined : explainFault(readReport(report).fault ?? "", output);
  });
}
