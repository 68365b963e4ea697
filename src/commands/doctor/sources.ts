/** Whether events can arrive: the port can be had, the watched files can be read, and the links of a chain are there. */
import type { Catalog } from "../../config/catalog.ts";
import type { Webhooks } from "../../config/webhook.ts";
import { listenOnPort } from "../../platform/http-listener.ts";
import type { ServeStatus } from "../../serve/protocol.ts";
import { cannotListen } from "../../sources/port.ts";
import type { Store } from "../../store/store.ts";
import { localTime } from "../../text/time.ts";
import { plural } from "../../text/words.ts";
import { type SourceView, sourceLabel } from "../../view/source-view.ts";
import { servedSources } from "../client/control.ts";
import { unservedSources } from "../triggers.ts";
import { error, type Finding, ok, warning } from "./finding.ts";

const REMEDIES: Record<Exclude<SourceView["kind"], "forge">, string> = {
  webhook: "Check [server] webhook_listen and its TLS files, and the harnesses' triggers.",
  watch: "Mend that, or change watch. A file that is owed a run fires once it can be read.",
  after: "Mend that harness, or change after.",
};

export async function checkSources(catalog: Catalog, store: Store, serve: ServeStatus | null): Promise<Finding[]> {
  const views = serve
    ? ((await servedSources(serve.socket)) ?? [])
    : unservedSources(catalog, store, await tryListening(catalog.settings.webhooks));
  const findings = views.flatMap((view) => {
    const { kind, problem, last_refusal: refusal, last_event: last } = view;
    const subject = sourceLabel(view);
    // `checkForges` asks the forge itself.
    if (kind === "forge") return [];
    if (problem) return error("sources", `${subject}: ${problem}`, REMEDIES[kind]);
    if (!refusal || (last && Date.parse(last.received_at) > Date.parse(refusal.at))) return [];
    const message = `${subject} refused its last request, at ${localTime(Date.parse(refusal.at))}: ${refusal.reason}`;
    return warning("sources", message, "If that was your sender, mend the cause and have it send again.");
  });
  const count = views.filter(({ kind }) => kind !== "forge").length;
  if (findings.length > 0 || count === 0) return findings;
  return [ok("sources", `nothing is wrong with ${plural(count, "source")} of events`)];
}

/** Opens the port for a moment, as serve would. Returns why it could not. */
async function tryListening({ listen, tls }: Webhooks): Promise<string | null> {
  if (!listen) return null;
  try {
    const listener = await listenOnPort(listen, tls, async () => ({ status: 503, json: {} }));
    await listener.close();
    return null;
  } catch (fault) {
    return cannotListen("webhooks", listen, fault);
  }
}
