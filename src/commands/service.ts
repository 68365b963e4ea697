import { inheritedEnvironment } from "../platform/executable.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { launchd } from "../platform/service/launchd.ts";
import type { ManagerName } from "../platform/service/names.ts";
import { systemd } from "../platform/service/systemd.ts";
import { carriedFrom } from "./client/carried.ts";
import { installService, serviceFor, uninstallService } from "./client/service.ts";
import { print, printJson, say } from "./print/output.ts";
import { type Context, EXIT } from "./program/context.ts";

const MANAGERS = { systemd, launchd };

interface Options {
  manager: ManagerName;
}

function prepare({ locations }: Context, options: Options) {
  const manager = MANAGERS[options.manager];
  const service = serviceFor(locations);
  return { manager, service, file: manager.fileOf(service.name) };
}

export function servicePrint(context: Context, options: Options): number {
  const { manager, service, file } = prepare(context, options);
  const text = manager.render(service);
  if (context.json) printJson({ file, text });
  else print(text.trimEnd());
  return EXIT.ok;
}

export async function serviceInstall(context: Context, options: Options): Promise<number> {
  const { manager, service, file } = prepare(context, options);
  await installService(manager, service, context.locations.socket);
  if (context.json) printJson({ file, installed: true });
  else print(`Installed and started ${abbreviateHome(file)}`);
  say(`It has this shell's ${Object.keys(service.env).join(", ")}.`);
  say("It has none of its API keys: put those in a harness's env_file.");
  const { withheld } = carriedFrom(inheritedEnvironment());
  if (withheld.length > 0) say(`A proxy's login is a secret too, so ${withheld.join(", ")} must also go there.`);
  for (const note of manager.notes(service.name)) say(note);
  say("`harness doctor` checks that it is up and finds your agents.");
  return EXIT.ok;
}

export async function serviceUninstall(context: Context, options: Options): Promise<number> {
  const { manager, service, file } = prepare(context, options);
  const removed = await uninstallService(manager, service.name);
  if (context.json) printJson({ file, removed });
  else if (removed) print(`Stopped and removed ${abbreviateHome(file)}`);
  else say(`There is no service at ${abbreviateHome(file)}.`);
  if (removed) say("Runs that were under way go on; `harness stop --all` cancels them.");
  return EXIT.ok;
}
