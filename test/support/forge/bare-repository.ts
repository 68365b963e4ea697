import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Refuses as GitHub does a push to a branch that matches a line of the file `protected`. */
const PRE_RECEIVE = `#!/bin/sh
while read -r old new ref; do
  while read -r pattern; do
    case $ref in refs/heads/$pattern)
      echo "error: GH006: Protected branch update failed for $ref." >&2; exit 1
    esac
  done <protected
done`;

/** The git side of the fake GitHub. Its refs are never packed, so that reading one starts no process. */
export class BareRepository {
  #env = { PATH: `${dirname(Bun.which("git"))}:/usr/bin:/bin`, GIT_CONFIG_NOSYSTEM: "1" };

  constructor(path) {
    this.path = path;
    mkdirSync(join(path, "hooks"), { recursive: true });
    this.git(["init", "-q", "--bare", "--template=", "-b", "main"]);
    const settings =
      "[receive]\nautogc = false\nhideRefs = refs/pull\n[user]\nname = GitHub\nemail = git@example.invalid\n";
    writeFileSync(join(path, "config"), settings, { flag: "a" });
  }

  /** Its output, or null if it fails and may. */
  git(args, { stdin = "", mayFail = false } = {}) {
    const options = { cwd: this.path, env: this.#env, stdin: Buffer.from(stdin) };
    const { success, stdout, stderr } = Bun.spawnSync(["git", ...args], options);
    if (!success && !mayFail) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return success ? stdout.toString().trim() : null;
  }

  tip(branch) {
    const file = join(this.path, "refs/heads", branch);
    return existsSync(file) ? readFileSync(file, "utf8").trim() : null;
  }

  setRef(ref, commit) {
    this.git(["update-ref", ref, commit]);
  }

  commit(branch, files, message) {
    const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const parent = this.tip(branch);
    const stream = [
      `commit refs/heads/${branch}\ncommitter Person <person@example.invalid> now\n${data(message)}`,
      parent ? `from ${parent}\n` : "",
      ...Object.entries(files).map(([name, text]) => `M 644 inline ${name}\n${data(text)}`),
    ];
    this.git(["fast-import", "--quiet", "--date-format=now"], { stdin: stream.join("") });
    return this.tip(branch);
  }

  /** Null if they conflict. */
  mergedTree(ours, theirs) {
    return this.git(["merge-tree", "--write-tree", ours, theirs], { mayFail: true });
  }

  refusePushesTo(patterns) {
    writeFileSync(join(this.path, "protected"), patterns.map((pattern) => `${pattern}\n`).join(""));
    writeFileSync(join(this.path, "hooks/pre-receive"), PRE_RECEIVE, { mode: 0o755 });
  }

  /** Answers a request of git's smart HTTP, whose path below the repository is `path`. */
  async answer(request, body, path) {
    const env = {
      ...this.#env,
      GIT_PROJECT_ROOT: this.path,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
      REMOTE_USER: "checked",
      PATH_INFO: path,
      REQUEST_METHOD: request.method,
      QUERY_STRING: new URL(request.url).search.slice(1),
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
    };
    const backend = Bun.spawn(["git", "http-backend"], { cwd: this.path, env, stdin: body, stderr: "ignore" });
    const output = Buffer.from(await new Response(backend.stdout).arrayBuffer());
    const end = output.indexOf("\r\n\r\n");
    const lines = output.toString("latin1", 0, end).split("\r\n");
    const headers = new Headers(lines.map((line) => line.split(": ")));
    return new Response(output.subarray(end + 4), {
      status: Number.parseInt(headers.get("status") ?? "200", 10),
      headers,
    });
  }
}
