import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";

export const PM2_VERSION = "7.0.4";
const FOLDER = join(ROOT, `.cache/pm2-${PM2_VERSION}`);
const SCRIPT = join(FOLDER, "node_modules/pm2/bin/pm2");

function install() {
  if (existsSync(SCRIPT)) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, "package.json"), "{}");
  const { exitCode, stderr } = Bun.spawnSync(["npm", "install", "--ignore-scripts", `pm2@${PM2_VERSION}`], {
    cwd: FOLDER,
  });
  if (exitCode !== 0) throw new Error(`cannot install pm2: ${stderr}`);
}

/** A pm2 daemon in the sandbox, with one app for each `{ script, schedule }`. */
export function startPm2(box, apps) {
  install();
  const node = Bun.which("node");
  if (!node) throw new Error("the benchmark needs Node, for pm2");
  const env = {
    ...box.env,
    PATH: `${box.env.PATH}:${dirname(node)}`,
    PM2_HOME: box.path(".pm2"),
    PM2_DISABLE_VERSION_CHECK: "true",
    // Also keeps the first start from looking for updates.
    PM2_DISCRETE_MODE: "true",
  };
  const command = (...args) => ({ argv: [node, SCRIPT, ...args], env, cwd: box.home });
  const run = (...args) => {
    const { argv, ...options } = command(...args);
    const { exitCode, stderr } = Bun.spawnSync(argv, { ...options, stdout: "ignore" });
    if (exitCode !== 0) throw new Error(`pm2 ${args.join(" ")}: ${stderr}`);
  };
  const declared = apps.map(({ script, schedule }, index) => ({
    name: `job-${index}`,
    script,
    interpreter: "none",
    cron_restart: schedule,
    autorestart: false,
    vizion: false,
  }));
  box.write("apps.json", JSON.stringify({ apps: declared }));
  box.onDispose(() => run("kill"));
  run("start", "apps.json");
  return { pid: Number(box.read(".pm2/pm2.pid")), command };
}
