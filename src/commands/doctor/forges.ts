/** Whether each checkout's forge can be reached, with a token that may do what its harnesses need. */
import { checkoutKey } from "../../config/forge.ts";
import type { OneShot, Settings } from "../../config/model.ts";
import { isOutage } from "../../forge/fault.ts";
import { connect } from "../../forge/forge.ts";
import { fetchTimeLimit } from "../../git/fetch.ts";
import { gitUnder } from "../../git/git.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../text/errors.ts";
import { relativeTime } from "../../text/time.ts";
import { error, type Finding, named, ok, perGroup, warning } from "./finding.ts";

const REMEDY = "Mend that on the forge, or in the [forge] table of its host. No task is lost meanwhile.";

export async function checkForges(harnesses: OneShot[], settings: Settings, store: Store): Promise<Finding[]> {
  const check = async (first: OneShot, group: OneShot[]): Promise<Finding[]> => {
    const users = `for ${named(group.map((harness) => ({ harness })))}`;
    try {
      const forge = await connect(settings.forges, first);
      const user = await forge.user();
      const missing = await forge.missingLabels([...new Set(group.flatMap(({ issues }) => issues ?? []))]);
      const lacks = [...(await forge.lacks()), ...missing.map((label) => forge.noLabel(label))];
      if (lacks.length > 0) return lacks.map((lack) => error("forge", `${users}, ${lack}`, REMEDY));
      await forge.tryPush(gitUnder({ reasonToEnd: fetchTimeLimit }).in(first.workdir));
      const refused = await forge.refusedWrites();
      if (refused.length > 0) return refused.map((lack) => error("forge", `${users}, ${lack}`, REMEDY));

      const { problem, polledAt } = store.forges.lastPoll(checkoutKey(first)) ?? {};
      const polled = polledAt ? `last polled ${relativeTime(polledAt, Date.now())}` : "not polled yet";
      const who = `the token from ${forge.token.source}${user ? `, which is ${user}'s` : ""}`;
      const fine = ok("forge", `${forge.name} (${users}) takes ${who}; ${polled}`);
      const remedy = "If it lasts, see that serve has the same token and network as this shell.";
      return problem ? [fine, warning("forge", `at serve's last poll of ${forge.name}, ${problem}`, remedy)] : [fine];
    } catch (fault) {
      if (!(fault instanceof UserError)) throw fault;
      return [error("forge", `${users}, ${fault.message}`, isOutage(fault) ? "Check the network, or wait." : REMEDY)];
    }
  };
  return (await Promise.all(perGroup(harnesses, checkoutKey, check))).flat();
}
