/** The forge's scenarios on the fake GitHub. test/forge has the same on a real Gitea, and the slow ones on both. */
import { allScenarios } from "../support/forge/scenarios/all.ts";
import { checkRuns, expectCheapPolls } from "../support/forge/scenarios/github-only.ts";
import { onForge, openFakeGitHub } from "../support/forge/scenarios/suite.ts";

const on = onForge(openFakeGitHub);

allScenarios(on);
checkRuns(on);
on("an idle poll is all conditional requests", {}, (project, forge) => expectCheapPolls(project, forge, 2));
