import { readFileSync } from "node:fs";
import { join } from "node:path";
import { required } from "./prerequisites.ts";

const ROOT = process.getuid() === 0;
const NOBODY = 65534;

/** Who runs commands in a namespace: never root, because claude refuses to skip permissions for root. */
export const USER = ROOT ? { uid: NOBODY, gid: NOBODY } : { uid: process.getuid(), gid: process.getgid() };

/**
 * Starts the mock model in new namespaces: a network with only loopback, and a process tree that the kernel ends as a
 * whole when the mock exits. The mock does that on `close`, or when this process dies. With `vendors` it also stands in
 * for the vendors' hosts, behind a proxy.
 */
export async function openNamespace(answer, vendors?) {
  const ready = Promise.withResolvers();
  // The shell stays as process 1, to reap orphans as a real init would.
  const init = ["/bin/sh", "-c", '"$1" link set lo up && shift && "$@"; exit', "init", required("ip")];
  const mock = [process.execPath, "--no-env-file", join(import.meta.dirname, "../mock/server.ts")];
  if (vendors) mock.push(vendors.certificates);
  const privileges = ROOT ? [] : ["--map-current-user", "--keep-caps"];
  const holder = Bun.spawn(
    [required("unshare"), ...privileges, "--net", "--pid", "--mount-proc", "--fork", ...init, ...mock],
    {
      env: {},
      stdio: ["ignore", "inherit", "inherit"],
      async ipc({ url, proxy, id, heard, visit }, child) {
        if (url) return ready.resolve({ url, proxy });
        const reply = await (visit ? vendors.decide(visit) : answer(heard));
        // A slow reply may come after the test has ended.
        if (child.connected) child.send({ id, reply });
      },
      onExit: () =>
        ready.reject(
          new Error(
            "Could not start the mock model in a network namespace. test:agents needs root or unprivileged user namespaces.",
          ),
        ),
    },
  );
  const { url, proxy } = await ready.promise;

  const initPid = readFileSync(`/proc/${holder.pid}/task/${holder.pid}/children`, "utf8").trim();
  const identity = ROOT ? [`--setuid=${USER.uid}`, `--setgid=${USER.gid}`] : ["--user", "--preserve-credentials"];
  const nsenter = [required("nsenter"), `--target=${initPid}`, "--net", "--pid", "--mount"];
  return {
    url,
    proxy,
    /** The argv that runs `argv` inside, as USER, or with `asRoot` as the root who runs the tests. */
    enter: (argv, cwd, asRoot = false) => [
      ...nsenter,
      ...(asRoot ? [] : identity),
      "/usr/bin/env",
      `--chdir=${cwd}`,
      ...argv,
    ],
    async close() {
      holder.disconnect();
      await holder.exited;
    },
  };
}
