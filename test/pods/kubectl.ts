/**
 * A stand-in for kubectl, which knows the calls that Harness makes. Usage: kubectl.ts CLUSTER TESTS_PID ARGS...
 *
 * A Pod is the manifest's own command under bubblewrap, with processes and a network of its own. It can read this
 * machine's programs, and write only in CLUSTER, which holds:
 *
 *   pods/NAME     a Pod's manifest. The Pod ends when this is removed
 *   volumes/NAME  its /harness and /tmp
 *   shared        every Pod's /shared
 *   cut           while this is there, every call fails, and so does one that is under way
 *   refusal       the error with which to refuse a new Pod
 */
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";

const POLL_MS = 25;
/** The only image that the cluster has. */
const IMAGE = "tools";
const ENV = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", HOME: "/" };

const [cluster, testsPid, ...args] = process.argv.slice(2);
const [verb, ...words] = args.filter((arg) => !arg.startsWith("--"));
const manifestFile = (name) => join(cluster, "pods", name);
const volume = (name, path) => join(cluster, "volumes", name, path);

function fail(message) {
  writeSync(2, `${message}\n`);
  process.exit(1);
}

function readManifest(name) {
  try {
    return JSON.parse(readFileSync(manifestFile(name), "utf8"));
  } catch {
    fail(`Error from server (NotFound): pods "${name}" not found`);
  }
}

/** bubblewrap tells the Pod's pid before it has hidden this machine's files, so only the Pod itself can say it is up. */
const hasStarted = (name) => existsSync(volume(name, "tmp/.started"));

function describe(name) {
  const manifest = readManifest(name);
  const [{ name: container, image }] = manifest.spec.containers;
  const waiting =
    image === IMAGE
      ? { reason: "ContainerCreating" }
      : { reason: "ErrImageNeverPull", message: `Container image "${image}" is not present` };
  const [phase, state] = hasStarted(name) ? ["Running", { running: {} }] : ["Pending", { waiting }];
  const status = { phase, containerStatuses: [{ name: container, state }] };
  return JSON.stringify({ ...manifest, spec: { ...manifest.spec, nodeName: "node1" }, status });
}

function startContainer(name, { command, volumeMounts: [{ mountPath }] }) {
  const programs = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"];
  const bwrap = [
    // As any other user it would nest a second user namespace, from which nsenter cannot join the rest.
    ...["bwrap", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-drop", "ALL"],
    ...["--unshare-pid", "--unshare-net", "--as-pid-1", "--die-with-parent", "--info-fd", "3"],
    ...programs.flatMap((folder) => ["--ro-bind-try", folder, folder]),
    ...["--bind", volume(name, "harness"), mountPath, "--bind", volume(name, "tmp"), "/tmp"],
    ...["--bind", join(cluster, "shared"), "/shared", "--proc", "/proc", "--dev", "/dev"],
    ...["--remount-ro", "/", "--chdir", "/", "sh", "-c", ': >/tmp/.started; exec "$@"', "sh", ...command],
  ];
  const kubelet = `manifest=$1 tests=$2; shift 2
    "$@" 3>info.json &
    while [ -e "$manifest" ] && kill -0 $tests; do sleep 0.1; done`;
  const options = { cwd: volume(name, "."), env: ENV, detached: true, stdio: "ignore" };
  spawn("sh", ["-c", kubelet, "sh", manifestFile(name), testsPid, ...bwrap], options).unref();
}

const VERBS = {
  config: () => console.log("stand-in\ndefault"),

  async create() {
    const manifest = await Bun.stdin.json();
    const { name } = manifest.metadata;
    const [container] = manifest.spec.containers;
    if (existsSync(join(cluster, "refusal"))) fail(readFileSync(join(cluster, "refusal"), "utf8"));
    if (existsSync(manifestFile(name))) fail(`Error from server (AlreadyExists): pods "${name}" already exists`);
    for (const folder of ["harness", "tmp"]) mkdirSync(volume(name, folder), { recursive: true });
    writeFileSync(volume(name, "draft"), JSON.stringify(manifest));
    renameSync(volume(name, "draft"), manifestFile(name));
    if (container.image === IMAGE) startContainer(name, container);
  },

  async get(_kind, name) {
    let last = "";
    do {
      const pod = describe(name);
      if (pod !== last) console.log(pod);
      last = pod;
    } while (args.includes("--watch") && (await Bun.sleep(POLL_MS).then(() => true)));
  },

  delete: (_kind, name) => rmSync(manifestFile(name), { force: true }),

  /** As in Kubernetes, the command leads a process group, and outlives a broken connection. */
  exec(name) {
    readManifest(name);
    if (!hasStarted(name)) fail("error: unable to upgrade connection: container not found");
    const pid = JSON.parse(readFileSync(volume(name, "info.json"), "utf8"))["child-pid"];
    const enter = [`--target=${pid}`, "--user", "--preserve-credentials", "--mount", "--pid", "--net"];
    const command = ["setpriv", "--bounding-set=-all", "setsid", ...args.slice(args.indexOf("--") + 1)];
    const child = spawn("nsenter", [...enter, ...command], { env: ENV, detached: true });
    process.stdin.pipe(child.stdin.on("error", () => {}));
    for (const stream of ["stdout", "stderr"]) child[stream].pipe(process[stream].on("error", () => process.exit(1)));
    child.on("close", (code) => {
      process.exitCode = code ?? 1;
      process.stdin.destroy();
    });
  },
};

function requireContact() {
  if (verb !== "config" && existsSync(join(cluster, "cut"))) fail("Unable to connect to the server: connection reset");
}

requireContact();
setInterval(requireContact, POLL_MS).unref();
if (!Object.hasOwn(VERBS, verb)) fail(`Error from server (BadRequest): the stand-in does not know "${verb}"`);
await VERBS[verb](...words);
