/** The shell script that runs first inside the sandbox. Long arguments would not survive the library's own quoting. */
import { isLoopbackHost, splitPort } from "../../platform/hosts.ts";
import { shellQuote } from "../../text/plain.ts";
import { INNER_PREFIX } from "./job.ts";

export interface Start {
  argv: string[];
  cwd: string;
  /** The names of the command's variables. Their values stay off the disk. */
  variables: string[];
  domains: string[];
  /** The file to write to once the sandbox stands. */
  marker: string;
  /** Given where the sandbox has a loopback of its own. */
  socat?: string;
  /** The user's own HOME, where an empty folder is mounted over it. What was written there would vanish without a word. */
  emptied?: string;
}

export function startScript({ argv, cwd, variables, domains, marker, socat, emptied }: Start): string {
  const local = domains.filter((domain) => isLoopbackHost(splitPort(domain).host));
  // The library has private networks bypass the proxy too, and so be out of reach even when they are listed.
  const direct = socat || local.length === 0 ? "localhost,127.0.0.1,::1,0.0.0.0" : "";
  return [
    `cd ${shellQuote(cwd)} || exit`,
    ...(socat ? [...Map.groupBy(local, (each) => splitPort(each).port).values()] : []).map(([first = ""]) =>
      forward(first, socat as string),
    ),
    ...(emptied ? [`chmod a-w ${shellQuote(emptied)} 2>/dev/null`] : []),
    `echo started >${shellQuote(marker)} || exit`,
    `unset PATH OLDPWD; export NO_PROXY=${direct} no_proxy=${direct}`,
    ...variables.map((name) => `export ${name}="$${INNER_PREFIX}${name}"; unset ${INNER_PREFIX}${name}`),
    // Java goes by the user's account, and not by HOME.
    `export JAVA_TOOL_OPTIONS="\\"-Duser.home=$HOME\\" $JAVA_TOOL_OPTIONS"`,
    `exec ${argv.map(shellQuote).join(" ")}`,
  ].join("\n");
}

/** Serves a port of the machine's loopback on the sandbox's own, since many programs never use a proxy for loopback. */
function forward(address: string, socat: string): string {
  const { host, port } = splitPort(address);
  const listen = host === "[::1]" ? `TCP6-LISTEN:${port},bind=${host}` : `TCP4-LISTEN:${port}`;
  const hexPort = Number(port).toString(16).toUpperCase().padStart(4, "0");
  return `( login=\${HTTP_PROXY#*//}; login=\${login%@*}
  ${shellQuote(socat)} '${listen},fork,reuseaddr' "PROXY:127.0.0.1:${host}:${port},proxyport=\${HTTP_PROXY##*:},proxyauth=srt:\${login#*:}" &
  listens() { while read -r _ at _ state _; do case $at$state in *:${hexPort}0A) return; esac; done <"$1"; false; }
  until listens /proc/net/${host === "[::1]" ? "tcp6" : "tcp"}; do kill -0 $! || exit; done
) </dev/null >/dev/null 2>&1 || { echo 'port ${port} cannot be forwarded: it is below 1024, or the proxy has it' >&2; exit 1; }`;
}
