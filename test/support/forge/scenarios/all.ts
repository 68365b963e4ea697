import { doctor, outages, publishing, tokens, turnsInAnOutage } from "./faults.ts";
import { checks, comments } from "./feedback.ts";
import { beforeAnyAgent, beforeTheStart, cancelling, noPullRequest, trust } from "./issues.ts";
import { addedTasks, decisions, fromLabelToMerge, otherSources, templates } from "./life.ts";

/** What must hold on each kind of forge. The longest come first. */
export function allScenarios(on) {
  checks(on);
  outages(on);
  turnsInAnOutage(on);
  publishing(on);
  decisions(on);
  noPullRequest(on);
  comments(on);
  doctor(on);
  fromLabelToMerge(on, { token: "own", remote: "https" });
  trust(on, "bot");
  beforeTheStart(on);
  cancelling(on);
  beforeAnyAgent(on);
  addedTasks(on);
  tokens(on);
  otherSources(on);
  templates(on);
}
