/** Which forge a checkout belongs to, and where that has its API. */

import { type ForgeSettings, GITHUB } from "../config/forge.ts";
import { git, orElse } from "../git/git.ts";
import { linesOf } from "../git/repository.ts";
import { statOf } from "../platform/files.ts";
import { isLoopbackHost, splitPort } from "../platform/hosts.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { SetUpError } from "../text/errors.ts";

export interface Address {
  settings: ForgeSettings;
  /** Of the forge's pages, with no slash at its end. */
  root: string;
  /** `owner/name`. */
  repository: string;
}

export interface Remote extends Address {
  /** What git calls it. */
  name: string;
  /** The branch that pull requests go to. Null is the default one. */
  target: string | null;
}

/** The checkout, or its remote, is not there. */
export class NoRemote extends SetUpError {}

/** `base` is a `worktree_base`: a remote, a remote's branch, or a branch that `origin` has too. */
export async function findRemote(forges: ForgeSettings[], folder: string, base: string): Promise<Remote> {
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: folder }).catch(orElse(""));
  const short = base.replace(/^(refs\/)?(remotes|heads)\//, "");
  const remotes = statOf(folder) ? linesOf(await ask("remote")) : [];
  const named = remotes.filter((each) => `${short}/`.startsWith(`${each}/`)).sort((a, b) => b.length - a.length)[0];
  const name = named ?? "origin";
  const place = abbreviateHome(folder);
  if (!remotes.includes(name))
    throw new NoRemote(`${place} is no git checkout with a remote ${name}. Add that, or name one in worktree_base`);

  // `insteadOf` may stand for a short name of the forge, or lead away from it to a mirror.
  const urls = [await ask("config", `remote.${name}.url`), await ask("remote", "get-url", "--", name)];
  const address = urls.map((url) => parseAddress(forges, url)).find(Boolean);
  const branch = named ? short.slice(name.length + 1) : short;
  if (address) return { ...address, name, target: ["", "HEAD"].includes(branch) ? null : branch };
  const host = urls.map(parse).findLast(Boolean)?.host;
  const remedy = host ? `If it is GitHub, Gitea or Forgejo, add [forge."${host}"] with its kind` : "Use on_success";
  throw new SetUpError(
    `the remote ${name} of ${place} (${host ?? urls[0]}) is not a repository on a known forge. ${remedy}`,
  );
}

export function parseAddress(forges: ForgeSettings[], remoteUrl: string): Address | undefined {
  const url = parse(remoteUrl);
  const [, prefix, repository] = /^(.*)\/([^/]+\/[^/]+?)(?:\.git)?\/*$/.exec(url?.pathname ?? "") ?? [];
  if (!url || !repository) return undefined;
  const hostname = url.hostname.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
  const exact = forges.find(({ host }) => host === (url.port ? `${hostname}:${url.port}` : hostname));
  if (/^https?:$/.test(url.protocol))
    return (
      exact && { settings: exact, root: exact.host === GITHUB ? `https://${GITHUB}` : url.origin + prefix, repository }
    );

  // The port of ssh is not that of the pages, so a table may give theirs in its place.
  const namesakes = forges.filter(({ host }) => splitPort(host).host === hostname);
  const settings = exact ?? (namesakes.length === 1 ? namesakes[0] : undefined);
  const scheme = isLoopbackHost(hostname) ? "http" : "https";
  return settings && { settings, root: `${scheme}://${exact ? hostname : settings.host}`, repository };
}

function parse(remoteUrl: string): URL | undefined {
  const url = remoteUrl.includes("://") ? remoteUrl : remoteUrl.replace(/^([^/:]+):\/?/, "ssh://$1/");
  return URL.canParse(url) && !url.startsWith("file:") ? new URL(url) : undefined;
}
