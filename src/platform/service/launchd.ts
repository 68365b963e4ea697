import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { abbreviateHome, home } from "../paths.ts";
import { MARK, type ServiceManager } from "./manager.ts";

const domain = (inBackground: boolean): string => `${inBackground ? "user" : "gui"}/${process.getuid?.()}`;
const labelOf = (name: string): string => `local.${name}`;
const fileOf = (name: string): string => join(home(), "Library/LaunchAgents", `${labelOf(name)}.plist`);
const logOf = (name: string): string => join(home(), "Library/Logs", `${name}.log`);

const string = (text: string): string =>
  `<string>${text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</string>`;

/** Without this, launchd loads an agent only into a desktop session. */
const BACKGROUND = "<key>LimitLoadToSessionType</key><string>Background</string>";

const exists = (target: string): boolean => spawnSync("launchctl", ["print", target], { stdio: "ignore" }).status === 0;
/** The `gui` domain has the keychain, but is not there over ssh on a Mac where nobody is logged in at the screen. */
const hasNoDesktop = (): boolean => !exists(domain(false)) && exists(domain(true));

/** Of an agent that is installed. */
export const isInBackground = (name: string): boolean => readFileSync(fileOf(name), "utf8").includes(BACKGROUND);

export const launchd: ServiceManager = {
  fileOf,

  render: ({ name, argv, env }) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${MARK}, which replaces it. -->
<plist version="1.0">
<dict>
  <key>Label</key>${string(labelOf(name))}
  <key>ProgramArguments</key>
  <array>
${argv.map((word) => `    ${string(word)}`).join("\n")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(env)
  .map(([variable, value]) => `    <key>${variable}</key>${string(value)}`)
  .join("\n")}
  </dict>
  <key>WorkingDirectory</key><string>/</string>
  <!-- With any other type, or none, launchd throttles the CPU and I/O of serve and of every agent. -->
  <key>ProcessType</key><string>Interactive</string>
  <key>RunAtLoad</key><true/>${hasNoDesktop() ? `\n  ${BACKGROUND}` : ""}
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- One-shots outlive a restart of serve, and the next serve adopts them. -->
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key>${string(logOf(name))}
  <key>StandardErrorPath</key>${string(logOf(name))}
</dict>
</plist>
`,

  isActive: (name) => ["launchctl", "print", `${domain(isInBackground(name))}/${labelOf(name)}`],
  start: (name) => [["launchctl", "bootstrap", domain(hasNoDesktop()), fileOf(name)]],
  stop: (name) => ["launchctl", "bootout", `${domain(isInBackground(name))}/${labelOf(name)}`],
  disable: () => [],
  notes: (name) => [
    isInBackground(name)
      ? "There is no desktop session, so the keychain may be locked. After a reboot, log in and install it again."
      : "A launchd agent runs only while you are logged in.",
    `Its output: tail -f ${abbreviateHome(logOf(name))}`,
  ],
};
