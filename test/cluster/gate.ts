import { eventually } from "./support.ts";

/** A place outside the Pods where runs say that they have started, and wait. It needs the tools image. */
export class Gate {
  /** The run's id at each arrival, so a run that was started twice is here twice. */
  arrivals = [];
  #waiting = new Map();
  #url;

  constructor(box) {
    this.#url = box.listen((request) => {
      const [, verb, id] = new URL(request.url).pathname.split("/");
      if (verb === "ping") return new Response();
      this.arrivals.push(Number(id));
      if (verb === "arrive") return new Response();
      return new Promise((resolve) => this.#waiting.set(Number(id), () => resolve(new Response())));
    });
  }

  /** Shell that notes the run. */
  get arrive() {
    return `wget -qO- ${this.#url}/arrive/$HARNESS_RUN_ID`;
  }

  /** Shell that notes the run, and waits until it is let through. */
  get wait() {
    return `wget -qO- ${this.#url}/wait/$HARNESS_RUN_ID`;
  }

  /** Shell that fails when the Pod is cut off from the test. */
  get ping() {
    return `timeout 5 wget -qO- ${this.#url}/ping 2>/dev/null`;
  }

  get waiting() {
    return [...this.#waiting.keys()];
  }

  untilWaiting(count = 1) {
    return eventually(
      () => `${count} runs wait at the gate, and not only [${this.waiting}]`,
      () => this.#waiting.size >= count,
    );
  }

  letThrough(ids = this.waiting) {
    for (const id of ids) {
      this.#waiting.get(id)();
      this.#waiting.delete(id);
    }
  }
}
