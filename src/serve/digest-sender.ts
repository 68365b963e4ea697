import { type Alert, alertOf } from "../alerts/alert.ts";
import { advice, post } from "../alerts/raise.ts";
import { refresh } from "../changes/refresh.ts";
import { headline, type Problem } from "../config/problem.ts";
import { LONGEST_WAIT } from "../queue/clock-change.ts";
import { resumed } from "../queue/slots.ts";
import { dueSlots } from "../schedule/due.ts";
import { parseSchedule, signatureOf } from "../schedule/parse.ts";
import type { Schedule } from "../schedule/schedule.ts";
import { DIGEST_SLOT, type StoredSlot } from "../store/slots.ts";
import { DAY } from "../text/duration.ts";
import { noColour } from "../text/paint.ts";
import { abridge } from "../text/plain.ts";
import { buildDigest } from "../view/digest.ts";
import { digestLines } from "../view/digest-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import type { SourceView } from "../view/source-view.ts";
import type { Transactor } from "../worker/transactor.ts";

/** A notify command gets the text in a variable, which Linux bounds. */
const LONGEST_TEXT = 16_000;

export interface DigestParts {
  transactor: Transactor;
  harnesses(): HarnessView[];
  sources(): Promise<SourceView[]>;
  errors(): Problem[];
  wake(): void;
}

/** Sends the digest at `[notify] digest`. Slots that passed while serve was asleep or stopped make one digest. */
export class DigestSender {
  readonly #parts: DigestParts;
  #armed: { schedule: Schedule; slot: StoredSlot } | undefined;
  #isLooking = false;
  /** Set by `#lookAround`, which the digest that is due waits for. */
  #sources: SourceView[] | undefined;

  constructor(parts: DigestParts) {
    this.#parts = parts;
  }

  arm(): void {
    const { store, settings, now } = this.#parts.transactor.snapshot();
    const { digest } = settings.notify;
    const stored = store.slots.get(DIGEST_SLOT);
    const slot = digest && resumed(stored, DIGEST_SLOT, signatureOf(digest), now);
    if (slot && slot !== stored) store.slots.put(slot);
    if (!slot && stored?.armed) store.slots.put({ ...stored, armed: 0 });
    this.#armed = digest && slot ? { schedule: parseSchedule(digest), slot } : undefined;
  }

  /** Returns when to look again. Throws when the store cannot be written, and the digest then stays due. */
  tick(): number {
    const { transactor } = this.#parts;
    const armed = this.#armed;
    const now = transactor.host.now();
    if (!armed || this.#isLooking) return Infinity;
    // A clock that was far ahead must not put off every digest until that day comes.
    if (armed.slot.decided - now > LONGEST_WAIT) armed.slot = { ...armed.slot, anchor: now, decided: now };
    if (dueSlots(armed.schedule, armed.slot, now, true)) {
      if (!this.#sources) {
        void this.#lookAround();
        return Infinity;
      }
      const slot = { ...armed.slot, decided: now };
      const alert = this.#alertFor(armed.slot, this.#sources, now);
      transactor.transact((tx) => {
        tx.store.slots.put(slot);
        post(tx, alert, null);
        tx.emit({ type: "alert", alert });
      });
      armed.slot = slot;
    }
    this.#sources = undefined;
    return armed.schedule.next(armed.slot.decided, armed.slot.anchor) ?? Infinity;
  }

  /** Only git knows of a branch that was merged by hand. A look that fails keeps no digest back. */
  async #lookAround(): Promise<void> {
    this.#isLooking = true;
    await refresh(this.#parts.transactor.store).catch(() => {});
    this.#sources = await this.#parts.sources().catch(() => []);
    this.#isLooking = false;
    this.#parts.wake();
  }

  /** It covers the time since the last digest. The first covers a day at least. */
  #alertFor({ anchor, decided }: StoredSlot, sources: SourceView[], now: number): Alert {
    const errors = this.#parts.errors();
    const since = decided === anchor ? Math.min(decided, now - DAY) : decided;
    const digest = buildDigest(
      this.#parts.transactor.store,
      { harnesses: this.#parts.harnesses(), sources, now },
      since,
    );
    const [summary = "", ...rest] = digestLines(digest, errors.length === 0, { paint: noColour, width: Infinity });
    const text = abridge([`harness: ${summary}`, ...errors.map(headline), ...rest].join("\n"), LONGEST_TEXT);
    return { ...alertOf("digest", { harness: null, summary, next: advice("digest") }, now), text };
  }
}
