/** Finding a forge's token, and lending it to git. */

import { type ForgeSettings, GITHUB } from "../config/forge.ts";
import { type GitInFolder, gitUnder, within } from "../git/git.ts";
import { capture } from "../platform/capture.ts";
import { inheritedEnvironment } from "../platform/executable.ts";
import { SHORTEST_SECRET } from "../platform/mask.ts";
import { SECOND } from "../text/duration.ts";
import { SetUpError } from "../text/errors.ts";
import type { Address } from "./address.ts";

export interface Token {
  value: string;
  /** Where it was found, in words. */
  source: string;
}

const LONGEST_ASK = 20 * SECOND;

function variablesFor({ host, kind }: ForgeSettings): string[] {
  if (kind === "gitea") return ["GITEA_TOKEN", "FORGEJO_TOKEN"];
  return host === GITHUB ? ["GH_TOKEN", "GITHUB_TOKEN"] : ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
}

export async function tokenFor(forges: ForgeSettings[], address: Address, folder: string): Promise<Token> {
  const { settings, root, repository } = address;
  const table = `[forge."${settings.host}"]`;
  if (settings.unset)
    throw new SetUpError(
      `the token of ${table} uses \${${settings.unset}}, which has no value. Set it in its env_file`,
    );
  const names = variablesFor(settings);
  // A variable that two hosts could claim would send the token of one to the other.
  const isSole = forges.filter((each) => variablesFor(each)[0] === names[0]).length === 1;
  const inherited = inheritedEnvironment();
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => !names.includes(name)));

  const fromGh = async (): Promise<string | undefined> => {
    const argv = ["gh", "auth", "token", "-h", new URL(root).host];
    if (settings.kind !== "github") return undefined;
    const said = await capture(argv, { env, cwd: folder, timeoutMs: LONGEST_ASK });
    return said?.ok ? said.output.split("\n")[0] : undefined;
  };
  const fromGit = async (): Promise<string | undefined> => {
    const blanked = Object.fromEntries(names.map((name) => [name, ""]));
    const options = { cwd: folder, env: blanked, input: `url=${root}/${repository}.git\n\n` };
    const said = await gitUnder(within(LONGEST_ASK))(["credential", "fill"], options).catch(() => "");
    return /^password=(.+)$/m.exec(said)?.[1];
  };
  const sources = {
    [table]: () => settings.token,
    ...Object.fromEntries(isSole ? names.map((name) => [`$${name}`, () => inherited[name]]) : []),
    "`gh auth token`": fromGh,
    "git's credential helper": fromGit,
  };
  for (const [source, find] of Object.entries(sources)) {
    const value = (await find())?.trim();
    // fetch would quote an odd value in its error, and a short one is part of too many other words to be masked.
    if (value && (/[^!-~]/.test(value) || value.length < SHORTEST_SECRET))
      throw new SetUpError(`the token from ${source} is too short, or has a space or an odd character`);
    if (value) return { value, source };
  }
  throw new SetUpError(
    `there is no token for ${settings.host}. Set token in ${table}${isSole ? `, or $${names[0]}` : ""}`,
  );
}

/**
 * git, for a command that talks to the forge. Other processes can read argv and the environment, so the token goes in on stdin,
 * which an alias moves to where a credential helper can read it. That helper answers for the forge alone, and takes the place
 * of the user's, which would store the token.
 */
export function withToken(git: GitInFolder, root: string, token: string): GitInFolder {
  const helper = `credential.${new URL(root).origin}.helper`;
  const holders = Object.entries(inheritedEnvironment()).filter(([, value]) => value.includes(token));
  const blanked = Object.fromEntries(holders.map(([name]) => [name, ""]));
  return ([command, ...args], options) => {
    const alias = `${command}-with-token`;
    const settings = [
      `alias.${alias}=!git ${command} 3<&0`,
      `${helper}=`,
      `${helper}=!f() { test "$1" != get || cat <&3; }; f`,
    ];
    return git([...settings.flatMap((setting) => ["-c", setting]), alias, ...args], {
      env: { ...options?.env, ...blanked },
      input: `username=x-access-token\npassword=${token}\n`,
    }).catch((error) => {
      throw Object.assign(error, { message: error.message.replace(alias, command) });
    });
  };
}
