import { podScenario } from "../pods/cluster.ts";
import { confinedScenario } from "./confined.ts";
import { Reviewed } from "./review.ts";
import { scenario } from "./sandbox.ts";
import { job } from "./toml.ts";

export const GIT = "git -c user.name=A -c user.email=a@example.com";

/** A repository, and the harness `job`, whose agent is a script that each run is given anew. */
export class Project extends Reviewed {
  #box;
  #configure;

  constructor(box, files = {}, configure = (keys) => box.config(job(keys))) {
    super(box, "", files);
    this.tidy();
    this.#box = box;
    this.#configure = configure;
    this.keys = {};
  }

  configure(script) {
    const command = ["sh", "-ec", `cat >/dev/null; ${script}`];
    this.#configure({ command, prompt: "go", worktree: true, workdir: "~/repo", ...this.keys });
  }

  /** Has the agent do `script`, in a new run or in the one that `verb` starts. */
  work(script, verb = ["run", "job"]) {
    this.configure(script);
    return this.#box.json(verb);
  }
}

/** The same test on this machine, in the sandbox, in a Pod and in a loop. `body` gets a function that makes the project. */
export function everywhere(name, body) {
  const withKeys = (box, more) => (files) => new Project(box, files, (keys) => box.config(job({ ...keys, ...more })));
  const verify = { command: ["sh", "-c", `cat >/dev/null; echo '{"verdict": "pass", "reason": "fine"}'`] };
  const loop = { max_ticks: 1, orchestrate: false, verify };
  scenario(name, (box) => body(box, withKeys(box, {})));
  scenario(`${name}, in a loop`, (box) => body(box, withKeys(box, { loop })));
  confinedScenario(`${name}, in the sandbox`, (box) => body(box, withKeys(box, { sandbox: true })));
  podScenario(`${name}, in a Pod`, (box, cluster) =>
    body(box, (files) => new Project(box, files, (keys) => cluster.configure(keys))),
  );
}

export const flagsOn = (run) => Object.fromEntries(run.flags.map(({ kind, paths }) => [kind, paths]));
