import type { Catalog } from "../config/catalog.ts";
import type { Profile, Resident } from "../config/model.ts";
import { endSession } from "../platform/session.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { UsageError, UserError } from "../text/errors.ts";
import { Keeper, type ResidentParts } from "./keeper.ts";
import { activeProfile, runsByDefault, standingWish, wishFor } from "./policy.ts";

/** All of serve's residents: which are to run, by the config and by the user's wishes. */
export class Residents {
  /** The active one. */
  profile: Profile | undefined;
  readonly #parts: ResidentParts;
  readonly #store: Store;
  readonly #keepers = new Map<string, Keeper>();
  /** Processes on their way out, which a new keeper of the same name must wait for. */
  readonly #leaving = new Map<string, Promise<void>>();
  #closed = false;

  constructor(parts: ResidentParts) {
    this.#parts = parts;
    this.#store = parts.transactor.store;
  }

  /** Ends what a killed serve left running, in case its guard has not. */
  sweep(): void {
    const { residents } = this.#store;
    for (const name of residents.names()) {
      const { tree } = residents.get(name);
      if (!tree) continue;
      this.#letGo(name, endSession(tree), () => residents.update(name, { tree: null }));
    }
  }

  /**
   * Puts a config in force. It acts only on what has changed, so a reload starts nothing that has finished.
   * A resident that has gone is stopped, and forgotten unless `mayReturn` holds.
   */
  arm({ harnesses, main }: Catalog, mayReturn: (name: string) => boolean): void {
    const { residents } = this.#store;
    const earlierProfile = this.profile;
    this.profile = activeProfile(main.profiles, residents.chosenProfile());
    const sound = harnesses.filter((each) => each.mode === "resident").filter((each) => each.error === null);
    const names = new Set(sound.map((resident) => resident.name));
    for (const name of new Set([...this.#keepers.keys(), ...residents.names()])) {
      if (names.has(name)) continue;
      const ended = this.#keepers.get(name)?.stop() ?? this.#leaving.get(name) ?? Promise.resolve();
      this.#keepers.delete(name);
      this.#letGo(name, ended, () => mayReturn(name) || this.#keepers.has(name) || residents.forget(name));
    }
    for (const resident of sound) this.#follow(resident, earlierProfile);
  }

  tick(): number {
    const now = this.#parts.transactor.host.now();
    return Math.min(...this.#keepers.values().map((keeper) => keeper.tick(now)));
  }

  /** Records what the store refused earlier. Throws when it still does. */
  writePending(): void {
    for (const keeper of this.#keepers.values()) keeper.writePending();
  }

  keeperOf({ name, error }: Resident): Keeper {
    if (error !== null) throw new UsageError(`"${name}" cannot run: ${error}`);
    const keeper = this.#keepers.get(name);
    if (!keeper) throw new UserError(`serve has not taken up "${name}", since it cannot write its store`);
    return keeper;
  }

  /** A start, stop or restart by hand. It is stored as a wish, which later serves follow too. */
  async command(action: "start" | "stop" | "restart", resident: Resident): Promise<void> {
    if (this.#closed) throw new UserError("serve is stopping");
    const keeper = this.keeperOf(resident);
    const wish = wishFor(action === "stop" ? "stop" : "start", resident, this.profile);
    await whenUnlocked(() => this.#store.residents.update(resident.name, { wish }));
    if (action === "restart") keeper.stop({ quietly: true });
    await (action === "stop" ? keeper.stop() : keeper.start());
  }

  /** Makes it the active profile. Starting and stopping its members is the caller's. */
  choose(profile: Profile): void {
    this.#store.residents.chooseProfile(profile.name);
    this.profile = profile;
  }

  /** The starts and stops under way, less those that have to wait for an earlier process to go. */
  settling(): Promise<void>[] {
    return [...this.#keepers].filter(([name]) => !this.#leaving.has(name)).map(([, keeper]) => keeper.settled);
  }

  /** Resolves when the residents that the config has dropped are gone. */
  async untilGone(): Promise<void> {
    await Promise.all(this.#leaving.values());
  }

  /** Ends every process and changes no wish, so the next serve starts the same residents. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#keepers.values().map((keeper) => keeper.close()), this.untilGone()]);
  }

  #follow(resident: Resident, earlierProfile: Profile | undefined): void {
    const { name } = resident;
    const wish = standingWish(this.#store.residents.get(name).wish, resident);
    this.#store.residents.update(name, { wish });
    const wanted = wish ? wish.action === "start" : runsByDefault(resident, this.profile);

    const keeper = this.#keepers.get(name);
    if (!keeper) {
      const fresh = new Keeper(resident, this.#parts, this.#leaving.get(name));
      this.#keepers.set(name, fresh);
      if (wanted) fresh.start();
      return;
    }
    const earlier = keeper.resident;
    keeper.redefine(resident);
    const toggled =
      earlier.enabled !== resident.enabled || (!wish && runsByDefault(earlier, earlierProfile) !== wanted);
    const mended = wanted && keeper.state === "failed" && keeper.isOutdated;
    if (toggled || mended) wanted ? keeper.start() : keeper.stop();
  }

  #letGo(name: string, ended: Promise<void>, then: () => void): void {
    const gone = ended
      .then(then)
      // A record that could not be cleared is looked at again by the next serve.
      .catch(() => {})
      .finally(() => this.#leaving.get(name) === gone && this.#leaving.delete(name));
    this.#leaving.set(name, gone);
  }
}
