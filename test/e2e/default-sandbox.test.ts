import { expect } from "bun:test";
import { readdirSync, renameSync, symlinkSync } from "node:fs";
import { confinedScenario } from "../support/confined.ts";
import { end, history, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job, table } from "../support/toml.ts";
import { until } from "../support/wait.ts";
import { freePort } from "../support/webhooks.ts";

/** A claude that runs `work`, and answers with whether it could read the user's key, and then with `$said`. */
function pryingClaude(box, work = "") {
  const key = box.write(".ssh/id", "the key");
  box.script(
    "claude",
    `key=hidden; cat ${key} >/dev/null 2>&1 && key=read
${work}
printf '{"type":"result","subtype":"success","num_turns":1,"session_id":"s","result":"%s"}\\n' "$key\${said:+ $said}"`,
  );
}

const agent = (keys) => job({ prompt: "go", ...keys });
const succeeded = (box) => box.untilRun("job", (run) => run.outcome === "success");

confinedScenario("an agent in a worktree is confined with no key set, and so is a reply to it", async (box) => {
  const repository = new Repository(box);
  pryingClaude(box, "echo more >>notes");
  box.config(agent({ workdir: "~/repo", worktree: true }));

  const run = await box.json(["run", "job"]);
  const reply = await box.json(["reply", "1", "Again"]);

  expect([run, reply]).toMatchObject(Array(2).fill({ outcome: "success", answer: "hidden", branch: run.branch }));
  expect(repository.git("show", `${run.branch}:notes`)).toBe("more\nmore");
});

confinedScenario("each role of a loop is confined with no key set", async (box) => {
  const repository = new Repository(box);
  const pass = prints(result(JSON.stringify({ verdict: "pass", reason: "done" })));
  pryingClaude(box, `[ $key = hidden ] || exit 1\n[ $HARNESS_ROLE != verify ] || { ${pass}; exit; }\ntouch mended`);
  box.config(agent({ workdir: "~/repo", loop: { max_ticks: 1 } }));

  const run = await box.json(["run", "job"]);

  expect(run.outcome).toBe("success");
  expect(repository.workOf(run)).toEqual(["A\tmended"]);
});

confinedScenario("a plain job is not confined, and either line frees a guarded one", async (box) => {
  pryingClaude(box);
  const answerWith = async (toml) => {
    box.config(toml);
    return (await box.json(["run", "job"])).answer;
  };
  const context = ["echo", "an issue"];

  expect(await answerWith(agent({}))).toBe("read");
  expect(await answerWith(agent({ context }))).toBe("hidden");
  expect(await answerWith(agent({ context, sandbox: false }))).toBe("read");
  expect(await answerWith(agent({ context }) + table("daemon", { sandbox: false }))).toBe("read");
});

confinedScenario("an agent that runs after a job, or for a webhook, is confined", async (box) => {
  const port = freePort();
  const token = "0123456789abcdef0123456789abcdef";
  box.write("hook.env", `TOKEN=${token}\n`, 0o600);
  pryingClaude(box);
  box.config(
    harnesses({
      job: { harness: "claude-code", prompt: "go", triggers: ["webhook.ci"] },
      next: { harness: "claude-code", prompt: "go", after: "job" },
    }) +
      table("server", { webhook_listen: `127.0.0.1:${port}` }) +
      table("webhook.ci", { verify: "bearer", secret: `\${TOKEN}`, env_file: "~/hook.env" }),
  );
  const serve = await box.serve();
  await until("it listens", () => serve.stdout.includes("listening"));

  await fetch(`http://127.0.0.1:${port}/hooks/ci`, { method: "POST", headers: { authorization: `Bearer ${token}` } });

  await box.untilRun("next");
  expect(await history(box)).toMatchObject(Array(2).fill({ outcome: "success", answer: "hidden" }));
});

const READS_ITS_FILE = { prompt: undefined, prompt_template: "{{event.path}}", watch: "~/inbox/*.csv" };

confinedScenario("a watch's agent can read the file that fired it, but no other, and follows no link", async (box) => {
  box.write("inbox/other.txt", "other");
  pryingClaude(box, 'file=$(cat); said=$(cat "$file" "$(dirname "$file")/other.txt" 2>/dev/null)');
  box.config(agent(READS_ITS_FILE));
  await box.serve();

  box.write("inbox/new.csv", "March");
  expect((await succeeded(box)).answer).toBe("hidden March");
  symlinkSync(box.path(".ssh/id"), box.path("inbox/link.csv"));
  expect((await box.untilRun("job", (run) => run.id === 2 && run.ended_at)).answer).toBe("hidden");
});

confinedScenario("a watch's agent can move a file that lies in its workdir", async (box) => {
  box.write("inbox/done/.keep", "");
  pryingClaude(box, 'mv "$(cat)" done/ || exit 1');
  box.config(agent({ ...READS_ITS_FILE, workdir: "~/inbox" }));
  await box.serve();

  box.write("inbox/new.csv", "March");

  expect((await box.untilRun("job")).outcome).toBe("success");
  expect(box.read("inbox/done/new.csv")).toBe("March");
});

confinedScenario("with no workdir an agent has an empty folder, whose files are kept for a reply", async (box) => {
  pryingClaude(box, 'said="$PWD [$(ls -A)]"; echo line >>report');
  box.config(agent({ context: "pwd | tee outer", check: ["test", "-e", "report"] }));

  const first = await box.json(["run", "job"]);
  const reply = await box.json(["reply", "1", "Add a line"]);
  const other = await box.json(["run", "job"]);

  expect([first, reply, other].map(({ outcome, answer }) => `${outcome} ${answer}`)).toEqual([
    `success hidden ${box.state}/folders/1 []`,
    `success hidden ${box.state}/folders/1 [report]`,
    `success hidden ${box.state}/folders/3 []`,
  ]);
  expect(reply.message).toContain(`${box.state}/runs/2/work`);
  expect(box.read(`${box.state}/runs/2/work/report`)).toBe("line\nline\n");
  expect(readdirSync(`${box.state}/folders`)).toEqual([]);
  expect(box.read("outer").trim()).toBe(box.home);
});

confinedScenario("a run that is confined by default is adopted after a kill, with its folder", async (box) => {
  const folder = `${box.state}/folders/1`;
  pryingClaude(box, "echo >>started; until [ -e go ]; do sleep 0.05; done");
  box.config(agent({ context: ["echo", "an issue"], check: `test ! -e ${box.path(".ssh/id")}` }));
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await until("the agent has started", () => box.has(`${folder}/started`));

  await end(serve, "SIGKILL");
  // The run goes by its plan, and not by the config as it is now.
  box.config(box.read(box.configPath) + table("daemon", { sandbox: false }));
  await box.serve();
  box.write(`${folder}/go`, "");

  expect(await box.untilRun("job")).toMatchObject({ id: 1, outcome: "success", answer: "hidden" });
  expect(box.read(`${box.state}/runs/1/work/started`)).toBe("\n");
});

confinedScenario("exec, a dry run and validate show what the default does", async (box) => {
  pryingClaude(box);
  new Repository(box);
  const claude = { harness: "claude-code", prompt: "go" };
  const inRepository = { ...claude, workdir: "~/repo", worktree: true };
  box.config(
    harnesses({
      job: { ...claude, context: ["date"] },
      deps: inRepository,
      asked: { ...inRepository, sandbox: true },
      free: { ...inRepository, sandbox: false },
      plain: claude,
    }),
  );

  const exec = await box.run(["exec", "job", "--", "sh", "-c", `ls -A; touch mine && ! cat ${box.path(".ssh/id")}`]);
  const dry = await box.json(["run", "job", "--dry-run"]);

  expect(exec).toMatchObject({ code: 0, stdout: "" });
  expect(dry).toMatchObject({ cwd: `${box.state}/folders/RUN`, delivery: "stdin" });
  expect(dry.sandbox.write).toContain(dry.cwd);
  expect([...dry.sandbox.read, ...dry.sandbox.write]).not.toContain(box.home);
  expect(await box.json(["validate"])).toEqual({ ok: true, problems: [], confined_by_default: ["job", "deps"] });
  expect((await box.run(["validate"])).stdout).toBe(
    `Confined by default, for a worktree or outside input (sandbox = false turns that off):
  job, in an empty folder, since it has no workdir
  deps
ok: 5 harnesses
`,
  );
});

/** Each makes a machine on which there can be no sandbox, and returns what mends it. */
const SPOILERS = {
  "bubblewrap is missing": [
    "apt install bubblewrap",
    (box) => {
      renameSync(box.path(".tools/bwrap"), box.path("bwrap"));
      return () => renameSync(box.path("bwrap"), box.path(".tools/bwrap"));
    },
  ],
  "user namespaces are refused": [
    "user.max_user_namespaces",
    (box) => {
      const { program } = box;
      box.program = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", ...program];
      return async (serve) => {
        await box.run(["daemon", "stop"]);
        await serve.done;
        box.program = program;
        await box.serve();
      };
    },
  ],
};

for (const [what, [remedy, spoil]] of Object.entries(SPOILERS)) {
  confinedScenario(`where ${what}, init, doctor and serve say so, and tasks wait until it is mended`, async (box) => {
    new Repository(box);
    pryingClaude(box, "said=$HARNESS_PARAM_N");
    const mend = spoil(box);
    const advice = new RegExp(`${remedy}.*sandbox = false under \\[daemon]`, "s");

    expect((await box.run(["init", "--template", "triage"], { cwd: "repo" })).stderr).toMatch(advice);
    box.config(agent({ context: ["date"], params: { n: "" } }));
    expect(await box.run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringMatching(advice) });
    const serve = await box.serve();
    await until("serve says so before any run", () => advice.test(serve.stdout));

    for (const n of ["n=a", "n=b"]) await box.run(["trigger", "job", "--set", n]);
    expect(await box.untilRun("job")).toMatchObject({ outcome: "failed", reason: "sandbox", answer: null });
    expect(await box.json(["tasks"])).toMatchObject([{ state: "queued" }, { state: "queued" }]);

    await mend(serve);
    await box.run(["resume", "job"]);
    await until("both have run", async () => (await box.json(["tasks"])).length === 0);
    expect((await history(box)).flatMap(({ answer }) => answer ?? []).sort()).toEqual(["hidden a", "hidden b"]);
  });
}

scenario("the one line lets a waiting task run on a machine with no sandbox", async (box) => {
  box.confinesByDefault = true;
  pryingClaude(box);
  const toml = agent({ context: ["date"], params: { n: "" } });
  box.config(toml);
  await box.serve();
  await box.run(["trigger", "job", "--set", "n=a"]);
  expect((await box.untilRun("job")).reason).toBe("sandbox");

  box.config(toml + table("daemon", { sandbox: false }));

  expect(await succeeded(box)).toMatchObject({ task: 1, answer: "read" });
});

confinedScenario("with no confined job, neither init, doctor nor serve tries the sandbox", async (box) => {
  box.stub("bwrap", "exit 1");
  pryingClaude(box);

  await box.run(["init"]);
  await box.run(["doctor"]);
  await end(await box.serve());
  expect(box.calls("bwrap")).toEqual([]);

  box.config(agent({ context: ["date"] }));
  await end(await box.serve());
  expect(box.calls("bwrap")).not.toEqual([]);
});
