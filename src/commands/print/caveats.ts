import { headline } from "../../config/problem.ts";
import { oneLine } from "../../text/plain.ts";
import type { Survey } from "../client/survey.ts";
import { paintMessage, say, warn } from "./output.ts";

export const NOT_SERVING = "serve is not running, so nothing will fire. Start it with `harness serve`.";

/** Says, beside a listing, every reason why what it shows may not happen. */
export function sayCaveats({ status, problems, project }: Survey): void {
  for (const problem of problems) say(paintMessage("red", headline(problem)));
  if (problems.length > 0)
    warn(
      `${status?.problems.length ? "serve goes on with what last loaded. " : ""}\`harness validate\` has the remedies.`,
    );
  if (!status) warn(NOT_SERVING);
  else if (status.store_error)
    say(paintMessage("red", `serve cannot write its store, so nothing starts: ${oneLine(status.store_error)}`));
  else if (project && !project.served)
    warn(`serve does not have the project "${oneLine(project.name)}". \`harness up\` registers it.`);
}
