import type { Catalog } from "../config/catalog.ts";
import type { Locations } from "../config/locations.ts";
import { statOf } from "../platform/files.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { UsageError } from "../text/errors.ts";

/** The default config may be absent where there is a project instead. A named one that is absent is a load error. */
export function requireConfig({ config, isExplicit }: Locations, catalog: Catalog): void {
  if (isExplicit || catalog.projects.length > 0 || statOf(config)) return;
  throw new UsageError(
    `there is no config at ${abbreviateHome(config)}. \`harness init\` writes one; --config names another`,
  );
}
