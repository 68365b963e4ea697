import { join } from "node:path";
import { abbreviateHome, home } from "../paths.ts";
import { MARK, type Managers, type ServiceManager } from "./manager.ts";

type Domain = "gui" | "user";

const targetOf = (domain: Domain): string => `${domain}/${process.getuid?.()}`;
const labelOf = (name: string): string => `local.${name}`;
const fileOf = (name: string): string => join(home(), "Library/LaunchAgents", `${labelOf(name)}.plist`);
const logOf = (name: string): string => join(home(), "Library/Logs", `${name}.log`);

const string = (text: string): string =>
  `<string>${text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</string>`;

/** Without this, launchd loads an agent only into a desktop session. */
export const BACKGROUND = "<key>LimitLoadToSessionType</key><string>Background</string>";

export const NO_DESKTOP = "outside a desktop session, where the keychain, and an agent's login in it, may be locked";

const agentIn = (domain: Domain): ServiceManager => ({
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
  <key>RunAtLoad</key><true/>${domain === "user" ? `\n  ${BACKGROUND}` : ""}
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- One-shots outlive a restart of serve, and the next serve adopts them. -->
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key>${string(logOf(name))}
  <key>StandardErrorPath</key>${string(logOf(name))}
</dict>
</plist>
`,

  isAvailable: () => ["launchctl", "print", targetOf(domain)],
  isActive: (name) => ["launchctl", "print", `${targetOf(domain)}/${labelOf(name)}`],
  start: (name) => [["launchctl", "bootstrap", targetOf(domain), fileOf(name)]],
  stop: (name) => ["launchctl", "bootout", `${targetOf(domain)}/${labelOf(name)}`],
  disable: () => [],
  notes: (name) => [
    domain === "gui"
      ? "A launchd agent runs only while you are logged in."
      : `It runs ${NO_DESKTOP}. After a reboot, log in and install it again.`,
    `Its output: tail -f ${abbreviateHome(logOf(name))}`,
  ],
});

/** The `gui` domain has the keychain, but is not there over ssh on a Mac where nobody is logged in at the screen. */
export const launchd: Managers = [agentIn("gui"), agentIn("user")];
