/** A real `systemd --user` in a sandbox's namespaces. It sees a /run of its own, and no cgroup but a new child of ours. */
import { expect } from "bun:test";
import { accessSync, chownSync, constants, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../support/wait.ts";
import { USER } from "./namespace.ts";

const SYSTEMD = ["/usr/lib/systemd/systemd", "/lib/systemd/systemd"].find(existsSync);

function ownCgroup() {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync("/proc/mounts", "utf8"))[1];
  return join(mount, /^0::(.*)/m.exec(readFileSync("/proc/self/cgroup", "utf8"))[1]);
}

function obstacle() {
  if (!SYSTEMD) return "systemd is not installed";
  if (process.getuid() !== 0) return "it needs root";
  try {
    accessSync(ownCgroup(), constants.W_OK);
  } catch {
    return "it needs cgroup v2, writable";
  }
}

/** Where it cannot, the caller skips its tests, which is said loudly. */
export function canRunSystemd() {
  const why = obstacle();
  if (why) console.warn(`\nSKIPPING the tests that need \`systemd --user\`: ${why}\n`);
  return !why;
}

const PRIVATE_RUN = `mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/systemd/system
install -d -m 700 -o ${USER.uid} "$XDG_RUNTIME_DIR"`;

const IN_CGROUP = `echo 0 >"$1/cgroup.procs"; shift
exec unshare --cgroup --mount sh -ec '
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  exec setpriv --reuid ${USER.uid} --regid ${USER.gid} --clear-groups "$@"' sh "$@"`;

/** A manager that has none of the sandbox's variables but HOME. Each `start` is as a new login. */
export function userManager(box) {
  box.env.XDG_RUNTIME_DIR = `/run/user/${USER.uid}`;
  const env = [`HOME=${box.env.HOME}`, `XDG_RUNTIME_DIR=${box.env.XDG_RUNTIME_DIR}`];
  // Generators would bring in this machine's /etc/environment.
  env.push("SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/none", "SYSTEMD_GENERATOR_PATH=/run/none");
  const asRoot = (script, ...args) => box.exec(["sh", "-ec", script, "sh", ...args], { asRoot: true });
  const systemctl = (...args) => box.exec(["systemctl", "--user", ...args]);
  const groups = [];
  let ended = null;

  return {
    systemctl,
    async start() {
      expect(await asRoot(PRIVATE_RUN)).toMatchObject({ code: 0 });
      const group = mkdtempSync(join(ownCgroup(), "harness-test-"));
      groups.push(group);
      for (const name of [".", "cgroup.procs", "cgroup.subtree_control"])
        chownSync(join(group, name), USER.uid, USER.gid);
      ended = asRoot(IN_CGROUP, group, "env", "-i", ...env, SYSTEMD, "--user", "--log-target=console");
      await until(
        () => `systemd starts: ${Bun.peek(ended).stderr}`,
        async () => (await systemctl("is-active", "default.target")).code === 0,
      );
    },
    async stop() {
      await systemctl("exit");
      await ended;
    },
    /** A cgroup can go only once its processes have, so this ends the sandbox first. */
    async [Symbol.asyncDispose]() {
      await box[Symbol.asyncDispose]();
      for (const group of groups) {
        await until(
          `${group} is removed`,
          () => Bun.spawnSync(["find", group, "-depth", "-type", "d", "-delete"]).success,
        );
      }
    },
  };
}
