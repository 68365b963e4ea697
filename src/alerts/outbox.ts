/** An alert waits in the store's outbox from the transaction that raised it until it has been tried. */
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import type { Alert } from "./alert.ts";
import type { Sender } from "./sender.ts";

export function sendFromOutbox(store: Store, sender: Sender, outboxId: number, alert: Alert): void {
  sender.send(alert, () => whenUnlocked(() => store.alerts.remove(outboxId)));
}

/** Takes over and sends the alerts that another process raised and will not send. */
export function sendAbandoned(store: Store, sender: Sender, owner: string, isAbsent: (owner: string) => boolean): void {
  for (const unsent of store.alerts.outbox()) {
    if (unsent.owner === owner || !isAbsent(unsent.owner)) continue;
    store.alerts.handOver(unsent.id, owner);
    sendFromOutbox(store, sender, unsent.id, JSON.parse(unsent.payload) as Alert);
  }
}
