import { join } from "node:path";
import { xdgFolder } from "../paths.ts";
import { MARK, type ServiceManager } from "./manager.ts";

const systemctl = (...args: string[]): string[] => ["systemctl", "--user", ...args];

/** One word of a unit file, with no specifier in it. */
function quote(text: string): string {
  const hex = (control: string): string => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${text
    .replace(/["\\]/g, "\\$&")
    .replace(/[^ -~\u0080-\uffff]/g, hex)
    .replaceAll("%", "%%")}"`;
}

/** What systemd refuses in a program's path, however it is quoted, but takes in an argument. */
const REFUSED = /["'\\]|[^ -~\u0080-\uffff]/;

/** systemd expands variables in the arguments, but not in the program's path. */
function commandLine(argv: string[]): string {
  const words = REFUSED.test(argv[0] ?? "") ? ["/bin/sh", "-c", 'exec "$@"', "sh", ...argv] : argv;
  return words.map((word, index) => quote(index === 0 ? word : word.replaceAll("$", () => "$$"))).join(" ");
}

export const systemd: ServiceManager = {
  fileOf: (name) => join(xdgFolder("XDG_CONFIG_HOME", ".config"), "../systemd/user", `${name}.service`),

  render: ({ argv, env }) => `# ${MARK}, which replaces it. Keep changes in a drop-in (systemctl --user edit).
[Unit]
Description=Harness: AI agent CLIs on schedules

[Service]
Type=exec
ExecStart=${commandLine(argv)}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`)
  .join("\n")}
# Started in a folder that has a harness.toml, serve would run that project too.
WorkingDirectory=/
Restart=on-failure
RestartSec=5
# One-shots outlive a restart of serve, and the next serve adopts them.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`,

  isActive: (name) => systemctl("is-active", "--quiet", `${name}.service`),
  start: (name) => [
    systemctl("daemon-reload"),
    systemctl("enable", `${name}.service`),
    systemctl("restart", `${name}.service`),
  ],
  stop: (name) => systemctl("stop", `${name}.service`),
  disable: (name) => [systemctl("disable", "--now", `${name}.service`)],
  notes: (name) => [
    "A user unit stops at logout, and does not start at boot, unless you run `loginctl enable-linger`.",
    `Its output: journalctl --user -u ${name} -f`,
  ],
};
