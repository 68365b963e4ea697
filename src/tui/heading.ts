/** What stands above the list: the totals, and every reason why what the list shows may not happen. */

import type { Survey } from "../commands/client/survey.ts";
import { changeWaits, NOT_SERVING } from "../commands/print/problems.ts";
import { headline } from "../config/problem.ts";
import type { Tone } from "../text/paint.ts";
import { oneLine } from "../text/plain.ts";
import { localDay } from "../text/time.ts";
import { formatUsd, plural } from "../text/words.ts";
import { countRunning, OUTCOME_LOOKS, whatWaits } from "../view/wording.ts";
import { DOT, firstLines, indent, paint, spread, wrap } from "./layout.ts";
import type { LiveSurvey } from "./live-survey.ts";
import type { Branches } from "./review/branches.ts";

export function heading(
  { survey, store, stuck, fault }: LiveSurvey,
  { waiting, answers }: Branches,
  width: number,
): string[] {
  const spent = store?.spend.of(localDay(Date.now())) ?? null;
  const toReview = `${whatWaits(waiting - answers, answers)}: v reviews`;
  const left = [
    paint("bold", "Harness"),
    ...(stuck > 0 ? [paint("red", `${stuck} ${stuck === 1 ? "task needs" : "tasks need"} you: t`)] : []),
    ...(waiting > 0 ? [paint("yellow", toReview)] : []),
    ...(survey ? totals(survey) : []),
  ];
  const right = [spent !== null && `${formatUsd(spent)} today`, !fault && survey?.status && paint("green", "serving")];
  const banners = [...(fault ? [banner("red", fault)] : []), ...(survey ? surveyBanners(survey) : [])];
  return indent([
    spread(left.join(DOT), right.filter(Boolean).join(DOT), width - 1),
    ...banners.flatMap((text) => firstLines(wrap(text, width - 2), 3)),
  ]);
}

function totals({ harnesses }: Survey): string[] {
  const running = harnesses.reduce((sum, view) => sum + countRunning(view), 0);
  const failing = harnesses.filter(
    ({ error, state, last_run }) =>
      error || state === "failed" || (last_run && OUTCOME_LOOKS[last_run.outcome].tone === "red"),
  ).length;
  return [
    ...(running > 0 ? [paint("cyan", `${running} running`)] : []),
    ...(failing > 0 ? [paint("red", `${failing} failing`)] : []),
  ];
}

const banner = (tone: Tone, text: string): string => paint(tone, `${tone === "red" ? "✗" : "!"} ${oneLine(text)}`);

function surveyBanners({ status, problems, project, harnesses }: Survey): string[] {
  const [first] = problems;
  const inForce = status?.problems.length ? "; serve goes on with what last loaded" : "";
  return [
    first && banner("red", `The config has ${plural(problems.length, "error")}${inForce}. Press ! for more.`),
    first && paint("red", headline(first)),
    ...(status?.changed_projects ?? []).map((path) => banner("yellow", changeWaits(path))),
    !status && harnesses.length > 0 && banner("yellow", NOT_SERVING),
    status?.store_error && banner("red", `serve cannot write its store, so nothing starts: ${status.store_error}`),
    status &&
      project?.served === false &&
      banner("yellow", `serve does not have the project "${project.name}". \`harness up\` registers it.`),
  ].filter((text): text is string => Boolean(text));
}
