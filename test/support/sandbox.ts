import { test } from "bun:test";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HARNESS, ROOT, RUNTIME_ENV } from "./programs.ts";
import { processesIn, until } from "./wait.ts";

/** The only programs on a sandbox's PATH, so that no agent CLI installed on this machine can be reached. */
const TOOLS =
  `sh bash cat cp cut date dd dirname basename echo env false git grep head ln ls mkdir mktemp mv od printf pwd rm sed seq
  setsid sleep sort stty tail tee test touch tr true uname wc yes`.split(/\s+/);

export const streamFixture = (name, ending = "jsonl") => join(ROOT, "test/fixtures/streams", `${name}.${ending}`);

/** A script that writes what a CLI was recorded writing: its stream, its log, and its side file where that was asked for. */
export function replayScript(stream) {
  const named = "$GEMINI_TELEMETRY_OUTFILE$QWEN_TELEMETRY_OUTFILE$COPILOT_OTEL_FILE_EXPORTER_PATH";
  const places = { jsonl: "", stderr: ">&2", side: '>"$side"' };
  return [
    `side="${named}" last=; for word; do [ "$last" != --data-dir ] || side=$word/logs/crush.log; last=$word; done`,
    ...Object.entries(places)
      .filter(([ending]) => existsSync(streamFixture(stream, ending)))
      .map(([ending, place]) => `cat '${streamFixture(stream, ending)}' ${place}`),
  ].join("\n");
}

/** The config with `[daemon] sandbox = false`, if it may have a guarded job. Its lines keep their numbers where they can. */
export function unconfined(toml) {
  const mayBeGuarded = /\b(worktree|loop|context|after|watch|triggers)\b/.test(toml);
  const hasAgent = /harness = "(?!command|generic)/.test(toml);
  if (!mayBeGuarded || !hasAgent || /^\[daemon]\nsandbox/m.test(toml)) return toml;
  const off = "[daemon]\nsandbox = false";
  return toml.includes("[daemon]") ? toml.replace("[daemon]", off) : `${toml}\n${off}\n`;
}

/** A scratch HOME with an environment and a PATH of its own, in which to run Harness as a user would. */
export class Sandbox {
  // Short, for the sake of socket paths.
  home = realpathSync(mkdtempSync("/tmp/ht-"));
  bin = this.path("bin");
  configPath = this.path(".config/harness/harness.toml");
  state = this.path(".local/state/harness");
  env = { HOME: this.home, PATH: `${this.bin}:${this.path(".tools")}`, TZ: "UTC", LANG: "C.UTF-8", ...RUNTIME_ENV };
  /** The argv that starts Harness. */
  program = HARNESS;
  /** Most stub agents write all over HOME, so `config` turns off the default sandbox unless this is set. */
  confinesByDefault = false;
  #started = [];
  #cleanups = [];

  constructor() {
    for (const folder of [this.bin, this.path(".tools")]) mkdirSync(folder);
    for (const tool of TOOLS) {
      const path = Bun.which(tool);
      if (path) symlinkSync(path, this.path(`.tools/${tool}`));
    }
  }

  path(relative) {
    return resolve(this.home, relative);
  }

  write(relative, content, mode = 0o644) {
    const path = this.path(relative);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  read(relative) {
    return readFileSync(this.path(relative), "utf8");
  }

  has(relative) {
    return existsSync(this.path(relative));
  }

  /** Writes the default config. */
  config(toml) {
    return this.write(this.configPath, this.confinesByDefault ? toml : unconfined(toml));
  }

  /** Puts a shell script on PATH. */
  script(name, body) {
    return this.write(`bin/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
  }

  /** A script that notes its argv, stdin, cwd and environment for `calls`, and then runs `body`. */
  stub(name, body) {
    mkdirSync(this.path(`.calls/${name}`), { recursive: true });
    const note = `call="${this.path(`.calls/${name}`)}/$(printf %08d "$HARNESS_RUN_ID")-$(date +%s%N)-$$"
cat >"$call.stdin"; pwd >"$call.cwd"; env -0 >"$call.env"
for word; do printf '%s\\0' "$word"; done >"$call.draft"; mv "$call.draft" "$call.argv"`;
    return this.script(name, `${note}\n${body}`);
  }

  /** A stub that plays a recorded stream, such as `claude-success`. */
  replay(name, stream, exitCode = 0) {
    return this.stub(name, `${replayScript(stream)}; exit ${exitCode}`);
  }

  /** The calls of a stub so far, oldest first. */
  calls(name) {
    const files = readdirSync(this.path(`.calls/${name}`)).filter((file) => file.endsWith(".argv"));
    return files.sort().map((file) => {
      const part = (kind) => this.read(`.calls/${name}/${file.replace(/argv$/, kind)}`);
      const items = (kind) => part(kind).split("\0").slice(0, -1);
      const env = Object.fromEntries(items("env").map((pair) => pair.split(/=(.*)/s, 2)));
      return { argv: items("argv"), stdin: part("stdin"), cwd: part("cwd").trim(), env };
    });
  }

  /** Starts Harness and returns at once. `stdout` and `stderr` grow as it prints; `done` has its result. */
  start(args, { cwd = this.home, env = {}, stdin = "ignore", program = this.program } = {}) {
    const child = Bun.spawn([...program, ...args], {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      stdin,
      stdout: "pipe",
      stderr: "pipe",
    });
    const started = { pid: child.pid, stdout: "", stderr: "", kill: (signal) => child.kill(signal) };
    const collect = async (stream) => {
      for await (const text of child[stream].pipeThrough(new TextDecoderStream())) started[stream] += text;
    };
    started.done = Promise.all([child.exited, collect("stdout"), collect("stderr")]).then(([code]) => ({
      code,
      stdout: started.stdout,
      stderr: started.stderr,
    }));
    this.#started.push(child);
    return started;
  }

  /** Runs Harness to its end: `{ code, stdout, stderr }`. */
  run(args, options) {
    return this.start(args, options).done;
  }

  /** The parsed output of a verb with `--json`, whatever its exit code. */
  async json(args, options) {
    const { stdout, stderr } = await this.run([...args, "--json"], options);
    if (!stdout) throw new Error(`harness ${args.join(" ")} printed no JSON: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Calls the control API of the default state folder's serve: `{ status, body }`. */
  async api(method, route, body) {
    const response = await fetch(`http://localhost${route}`, { method, body, unix: join(this.state, "serve.sock") });
    return { status: response.status, body: await response.json() };
  }

  /** The run's journal. */
  journal(id = 1) {
    return JSON.parse(this.read(`${this.state}/runs/${id}/journal.json`));
  }

  /** Waits for a script to write a pid to the file, and returns it. */
  untilPid(relative) {
    return until(`${relative} holds a pid`, () => Number(this.read(relative)));
  }

  /** Starts serve and waits until it has armed its schedules. */
  async serve(args = [], options) {
    const serve = this.start(["serve", ...args], options);
    await until(
      () => `serve starts: ${serve.stderr}`,
      () => serve.stdout.includes("serving"),
    );
    return serve;
  }

  /** Waits for a record of the harness for which `matches` holds, and returns the newest such. */
  untilRun(name, matches = (run) => run.ended_at) {
    let runs = [];
    return until(
      () => `"${name}" has the expected run among ${JSON.stringify(runs)}`,
      async () => {
        runs = await this.json(["runs", name, "--limit", "200"]);
        return runs.find(matches);
      },
    );
  }

  onDispose(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** Ends what the test started, and the runs that those left, and removes the folder. */
  async dispose() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    for (const child of this.#started) child.kill("SIGKILL");
    await Promise.all(this.#started.map((child) => child.exited));
    await until("the sandbox's processes have ended", () => {
      const left = processesIn(this.home);
      for (const pid of left) kill(pid);
      return left.length === 0;
    });
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    // It ended by itself in the meantime.
    if (error.code !== "ESRCH") throw error;
  }
}

export async function inSandbox(body) {
  const box = new Sandbox();
  try {
    return await body(box);
  } finally {
    await box.dispose();
  }
}

/** Just under the runner's timeout, after which a test that hangs would leave its processes behind. */
const PATIENCE_MS = 85_000;

/** A black-box test with a sandbox to itself. Such tests run side by side. */
export function scenario(name, body, { skip = false } = {}) {
  (skip ? test.skip : test.concurrent)(name, async () => {
    const tooLate = Promise.withResolvers();
    const timer = setTimeout(() => tooLate.reject(new Error("the test hangs")), PATIENCE_MS);
    await inSandbox((box) => Promise.race([body(box), tooLate.promise])).finally(() => clearTimeout(timer));
  });
}
