/** Whether anything will fire: the config loads, serve is up and current, and no brake is on. */

import { adapterOf } from "../../agents/kinds.ts";
import { advice } from "../../alerts/raise.ts";
import type { Catalog } from "../../config/catalog.ts";
import type { Locations } from "../../config/locations.ts";
import { headline, isError } from "../../config/problem.ts";
import { capture } from "../../platform/capture.ts";
import { inheritedEnvironment } from "../../platform/executable.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { systemd } from "../../platform/service/systemd.ts";
import { LONGEST_WAIT, NOTABLE_SETBACK } from "../../queue/clock-change.ts";
import { diagnose } from "../../store/faults.ts";
import { oneLine } from "../../text/plain.ts";
import { localTime } from "../../text/time.ts";
import { plural } from "../../text/words.ts";
import { VERSION } from "../../version.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { holdInWords, partialHoldInWords } from "../../view/wording.ts";
import { HOW_TO_RESTART } from "../client/control.ts";
import type { Survey } from "../client/survey.ts";
import { serviceFor } from "../service.ts";
import { error, type Finding, ok, warning } from "./finding.ts";

export function checkConfig(
  { problems, harnesses, files }: Catalog,
  { config }: Locations,
  hasBacklog: boolean,
): Finding[] {
  const errors = problems.filter(isError);
  if (errors.length > 0) return errors.map((problem) => error("config", headline(problem), problem.remedy));
  if (harnesses.length === 0) {
    if (hasBacklog || files.some(({ tasks }) => tasks))
      return [ok("config", "no harnesses, and `harness add` needs none")];
    const fault = statOf(config) ? "has no harnesses" : "does not exist";
    return [
      error(
        "config",
        `${abbreviateHome(config)} ${fault}`,
        "`harness init` writes a first one. `harness add` needs none.",
      ),
    ];
  }
  const sources = files.flatMap((file) => (file.harnesses.length > 0 ? abbreviateHome(file.path) : []));
  const loaded = `${plural(harnesses.length, "harness")} in ${sources.join(", ")}`;
  if (problems.length === 0) return [ok("config", loaded)];
  return [warning("config", `${loaded}, with ${plural(problems.length, "warning")}`, "`harness validate` shows them.")];
}

export function otherRelease(version: string | undefined): Finding {
  const fault =
    version === VERSION ? `another build of version ${VERSION}` : `version ${version}, and this is ${VERSION}`;
  return warning("serve", `serve is ${fault}`, HOW_TO_RESTART);
}

export function checkServe({ status, project }: Survey): Finding[] {
  if (!status) {
    const remedy = "Start `harness serve` in tmux, or run `harness service install`.";
    return [warning("serve", "serve is not running, so nothing will fire", remedy)];
  }
  const { pid, version, store_error, problems } = status;
  const faults = [
    version !== VERSION && otherRelease(version),
    store_error !== null &&
      error(
        "serve",
        `serve cannot write its store: ${store_error}`,
        `In ${status.state_dir}: ${diagnose(store_error).remedy}.`,
      ),
    problems.length > 0 &&
      warning("serve", "serve could not take in the whole config", "Mend the errors, then `harness reload`."),
    project?.served === false &&
      warning("serve", `serve does not have the project "${project.name}"`, "`harness up` registers it."),
  ].filter((finding) => finding !== false);
  return faults.length > 0 ? faults : [ok("serve", `running, pid ${pid}, version ${version}`)];
}

/** `latest` is the time up to which a slot has been decided. */
export function checkClock(latest: number, now: number): Finding[] {
  if (latest - now <= NOTABLE_SETBACK) return [];
  const message = `the clock is behind the ${localTime(latest)} that it once showed`;
  const then = latest - now > LONGEST_WAIT ? "serve will go on from now" : "schedules wait until then";
  return [warning("serve", message, `Check the system's time. If it is right, ${then}.`)];
}

export function checkBrakes(views: HarnessView[]): Finding[] {
  const findings = views.flatMap((view) => {
    const { name, adapter, state, held_until, last_run, consecutive_failures } = view;
    const partly = partialHoldInWords(view);
    const lift = `Wait, or lift the hold: ${advice("resume", name)}`;
    const after = consecutive_failures > 0 ? `, after ${plural(consecutive_failures, "failure")} in a row` : "";
    const login = last_run?.reason === "needs_login" && adapterOf(adapter)?.login;
    return [
      state === "paused" && warning("brakes", `${name} is paused${after}`, advice("resume", name)),
      held_until !== null && warning("brakes", `${name} is held by ${holdInWords(view)}`, lift),
      partly !== "" && warning("brakes", `${name} is partly held by a usage limit: ${partly}`, lift),
      ...view.used_up_caps.map(({ message, until }) =>
        warning(
          "brakes",
          `${name} is capped: ${message}`,
          `Wait until ${localTime(Date.parse(until))}, or raise the cap.`,
        ),
      ),
      state === "failed" && warning("brakes", `${name} has failed and is not restarted`, advice("logs", name)),
      !!login && warning("account", `the last run of ${name} found ${adapter} logged out`, login),
    ].filter((finding) => finding !== false);
  });
  return findings.length > 0 || views.length === 0 ? findings : [ok("brakes", "nothing is paused or held")];
}

/** Unless its user lingers, systemd ends the unit, and every run with it, at the last logout. */
export async function checkLinger(locations: Locations): Promise<Finding[]> {
  if (!statOf(systemd.fileOf(serviceFor(locations).name))) return [];
  const { ok: answered, output } = await capture(
    ["loginctl", "show-user", `${process.getuid?.()}`, "--property=Linger", "--value"],
    { env: inheritedEnvironment(), cwd: "/", timeoutMs: 10_000 },
  );
  if (answered && output === "yes") return [ok("serve", "the service starts at boot, and goes on after logout")];
  const message = answered
    ? "the service stops when you log out, and does not start at boot"
    : `the service may stop when you log out; loginctl could not say: ${oneLine(output)}`;
  return [warning("serve", message, "loginctl enable-linger")];
}
