/** The part of this suite that CI runs. */
import { fromLabelToMerge } from "../support/forge/scenarios/life.ts";
import { onForge } from "../support/forge/scenarios/suite.ts";
import { useGiteaDriver } from "./support/gitea-driver.ts";

fromLabelToMerge(onForge(useGiteaDriver()), { token: "bot", remote: "https" });
