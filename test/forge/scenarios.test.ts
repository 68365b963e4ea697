/** The scenarios of test/e2e/forge.test.ts, on a real Gitea. */
import { allScenarios } from "../support/forge/scenarios/all.ts";
import { trust } from "../support/forge/scenarios/issues.ts";
import { fromLabelToMerge } from "../support/forge/scenarios/life.ts";
import { oneByOne, onForge } from "../support/forge/scenarios/suite.ts";
import { useGiteaDriver } from "./support/gitea-driver.ts";

const on = onForge(useGiteaDriver(), oneByOne);

allScenarios(on);
fromLabelToMerge(on, { token: "own", remote: "ssh" });
// An administrator's token finds out in another way who can write.
trust(on, "own");
