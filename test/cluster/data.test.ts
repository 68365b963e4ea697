/** What goes into a Pod, and what comes out. */
import { expect } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { end, history } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { Gate } from "./gate.ts";
import { AGENT_IMAGE, eventually, onCluster, sh } from "./support.ts";

onCluster("30 MB of output arrives whole and apart from stderr, through a kill of serve", async (box) => {
  const gate = new Gate(box);
  const filler = "é".repeat(497);
  const lines = (from, to) => `seq ${from} ${to} | sed 's/$/${filler}/'`;
  const script = `${lines(10_000, 29_999)}; echo aside >&2; ${gate.wait}; ${lines(30_000, 39_999)}`;
  box.configure({ job: { command: sh(script) } });
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await gate.untilWaiting();
  await eventually("some has arrived", async () => (await box.run(["logs", "job", "--raw", "--lines", "1"])).stdout);
  await end(serve, "SIGKILL");
  gate.letThrough();

  await box.serve();

  expect(await box.untilRecord(1)).toMatchObject({ outcome: "success" });
  const { stdout, stderr } = await box.run(["logs", "job", "--raw"]);
  const expected = Array.from({ length: 30_000 }, (_, index) => `${10_000 + index}${filler}\n`).join("");
  expect([Buffer.byteLength(stdout), Bun.hash(stdout), stderr]).toEqual([30_000_000, Bun.hash(expected), "aside\n"]);
});

/** The argv of every process of the cluster, those in Pods included. */
const commandLines = () =>
  readdirSync("/proc").flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) ? readFileSync(`/proc/${pid}/cmdline`, "utf8") : [];
    } catch {
      return [];
    }
  });

onCluster(
  "env arrives exactly, is in no Pod's spec and no argv, and is masked; nothing else of serve's goes",
  async (box) => {
    const [TOKEN, KEY] = [`zq9w'7xkv" $(id) \`id\` \\ é\nw5jq8zvk\n`, "key-93zq17wv"];
    const LEAK = /zq9w|w5jq8zvk|93zq17wv/;
    const gate = new Gate(box);
    box.write("keys.env", `KEY=${KEY}\n`, 0o600);
    const script = `printf %s "$TOKEN$KEY" | sha256sum; echo "key $KEY, inherited [$INHERITED]"; ${gate.wait}`;
    box.configure({ job: { command: sh(script), env: { TOKEN }, env_file: "~/keys.env" } });
    const strace = [
      Bun.which("strace"),
      "-f",
      "--seccomp-bpf",
      "-e",
      "trace=execve",
      "-s",
      "200000",
      "-o",
      box.path("trace"),
    ];

    const running = box.json(["run", "job"], { program: [...strace, ...HARNESS], env: { INHERITED: "from home" } });
    await gate.untilWaiting();
    const [pods, argvs] = [await box.pods(), commandLines()];
    gate.letThrough();
    const run = await running;

    const digest = new Bun.CryptoHasher("sha256").update(TOKEN + KEY).digest("hex");
    expect(run.answer).toMatch(new RegExp(`^${digest}  -\nkey \\S+, inherited \\[\\]$`));
    expect(pods).toHaveLength(1);
    expect(argvs.join()).toContain(script);
    expect(box.read("trace")).toMatch(/execve\("[^"]*kubectl".*"exec"/);
    const shown = [await box.run(["logs", "job"]), await box.run(["run", "job", "--dry-run"])];
    for (const seen of [pods, argvs, box.read("trace"), run, shown]) expect(JSON.stringify(seen)).not.toMatch(LEAK);
  },
);

onCluster("a prompt arrives exactly, by each delivery", async (box) => {
  const prompt = `-it's "$(id)" \`id\` \\n é\n\n${"long ".repeat(20_000)}end`;
  box.write("prompt.md", prompt);
  const job = (prompt_delivery, script, ...more) => ({
    prompt_file: "~/prompt.md",
    prompt_delivery,
    command: [...sh(script), ...more],
  });
  box.configure({
    stdin: job("stdin", "sha256sum"),
    argv: job("argv", 'printf %s "$1" | sha256sum', "sh", "{prompt_content}"),
    file: job("file", 'sha256sum <"$HARNESS_PROMPT_FILE"'),
  });

  const runs = await Promise.all(["stdin", "argv", "file"].map((name) => box.json(["run", name])));

  const answer = `${new Bun.CryptoHasher("sha256").update(prompt).digest("hex")}  -`;
  expect(runs).toMatchObject(Array(3).fill({ outcome: "success", answer }));
});

onCluster("a step ignores no signal, so that its own tests can interrupt what they start", async (box) => {
  box.configure({ job: { command: ["grep", "SigIgn", "/proc/self/status"] } }, { image: AGENT_IMAGE });

  expect(await box.json(["run", "job"])).toMatchObject({ answer: "SigIgn:\t0000000000000000" });
});

onCluster("a symlink in the memory does not come home", async (box) => {
  box.configure({ job: { command: sh('cd "$HARNESS_MEMORY_DIR"; echo kept >file; ln -s /etc link'), memory: true } });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success", message: expect.stringContaining("link") });
  expect(readdirSync((await box.json(["describe", "job"])).memory_dir)).toEqual(["file"]);
});

onCluster("memory goes from Pod to Pod, and only a success changes it", async (box) => {
  const script = `cd "$HARNESS_MEMORY_DIR"; mkdir -p 'a b'; echo $HARNESS_RUN_ID >>'a b/é'; echo $(cat 'a b/é') $(ls)
[ $HARNESS_RUN_ID = 1 ] && touch old || rm -f old; [ $HARNESS_RUN_ID != 2 ]`;
  box.configure({ job: { command: sh(script), memory: true } });

  for (let id = 1; id <= 3; id++) await box.run(["run", "job"]);

  expect(await history(box)).toMatchObject([
    { outcome: "success", answer: "1 a b" },
    { outcome: "failed", answer: "1 2 a b old" },
    { outcome: "success", answer: "1 3 a b old" },
  ]);
  const { memory_dir } = await box.json(["describe", "job"]);
  expect([readdirSync(memory_dir), box.read(`${memory_dir}/a b/é`)]).toEqual([["a b"], "1\n3\n"]);
  await box.untilNoPods();
});

onCluster(
  "a Pod has its secrets, requests and pod_file, an empty folder, and no root, privilege or token",
  async (box) => {
    const gate = new Gate(box);
    await box.kubectl(["create", "secret", "generic", "keys", "--from-literal=FROM_SECRET=dummy"]);
    await box.kubectl(["create", "configmap", "notes", "--from-literal=note=mounted"]);
    const pod = {
      metadata: { labels: { team: "night" } },
      spec: {
        nodeSelector: { "kubernetes.io/hostname": "node2" },
        volumes: [{ name: "notes", configMap: { name: "notes" } }],
        containers: [{ name: "run", volumeMounts: [{ name: "notes", mountPath: "/notes" }] }],
      },
    };
    const script = `${gate.wait}; echo "$FROM_SECRET $(cat /notes/note) [$(ls -A)]"
[ $(id -u) != 0 ] && [ ! -e /var/run/secrets ] && touch ~/writable && echo $(grep -E 'CapEff|NoNewPrivs' /proc/self/status)`;
    box.configure({ job: { command: sh(script) } }, { secrets: ["keys"], cpu: "50m", memory: "128Mi", pod });

    const running = box.json(["run", "job"]);
    await gate.untilWaiting();
    const [{ metadata, spec }] = await box.pods();
    gate.letThrough();

    expect(await running).toMatchObject({
      answer: "dummy mounted []\nCapEff: 0000000000000000 NoNewPrivs: 1",
      location: `pod ${metadata.name} on node2`,
    });
    expect(metadata.labels).toMatchObject({
      team: "night",
      "app.kubernetes.io/managed-by": "harness",
      "harness/run": "1",
    });
    expect(spec.containers).toMatchObject([{ resources: { requests: { cpu: "50m" }, limits: { memory: "128Mi" } } }]);
    expect(spec.activeDeadlineSeconds).toBeGreaterThanOrEqual(25 * 3600);
  },
);
