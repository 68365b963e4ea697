import { type Replacement, replaceFiles } from "../../config/edit/file.ts";
import { asLoaded } from "../../config/edit/harness.ts";
import type { Locations } from "../../config/locations.ts";
import { Store } from "../../store/store.ts";

/** Writes the user's own edit, and has a project served with it. A change that somebody else made first still waits for `up`. */
export const writeAndApprove =
  ({ state }: Locations) =>
  (files: Replacement[]): void => {
    const store = Store.peek(state);
    const served = files.filter(({ path }) => store.projects.texts(path).has(path));
    try {
      if (served.length === 0) replaceFiles(files);
      // In one transaction, so that a file which cannot be written is not served either.
      else
        store.transaction(() => {
          for (const { path, expected, text } of served) store.projects.edit(path, asLoaded(expected), asLoaded(text));
          replaceFiles(files);
        });
    } finally {
      store.close();
    }
  };
