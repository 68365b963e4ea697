import { didYouMean } from "../../text/suggest.ts";
import type { Table } from "../document.ts";
import { readFields, type TableContext } from "../fields.ts";
import { PROFILE_KEYS } from "../keys.ts";
import type { Harness, Profile } from "../model.ts";

export function readProfiles(table: Table | undefined, harnesses: Harness[], context: TableContext): Profile[] {
  const { report } = context;
  const byName = new Map(harnesses.map((harness) => [harness.name, harness]));
  const profiles: Profile[] = [];

  for (const [name, { value, keyPlace }] of table ?? []) {
    if (!(value instanceof Map)) {
      report.error(keyPlace, "a profile must be a table", "Declare it as [profile.NAME], with its keys below.");
      continue;
    }
    const { values, at } = readFields(PROFILE_KEYS, value, { ...context, place: keyPlace });
    const first = profiles.find((profile) => profile.autostart);
    if (values.autostart && first) {
      report.warning(
        at("autostart"),
        `profile "${name}" will not autostart, since "${first.name}" comes first`,
        "Keep autostart on one profile.",
      );
    }
    const autostart = values.autostart && !first;
    const members = [...new Set(values.harnesses)];
    for (const member of members) {
      const harness = byName.get(member);
      const about = `profile "${name}": "${member}"`;
      if (!harness)
        report.error(
          at("harnesses"),
          `${about} is not a harness`,
          didYouMean(member, byName.keys()) ?? "Declare it, or take it out.",
        );
      else if (harness.mode === "oneshot" && harness.schedule) {
        report.error(
          at("harnesses"),
          `${about} has a schedule, so it cannot be a member`,
          "Take it out of the profile.",
        );
      } else if (autostart && (harness.mode === "resident" ? harness.enabled : harness.autostart) === false) {
        report.warning(
          at("harnesses"),
          `${about} has enabled = false, so it will not autostart`,
          "Remove its enabled key to let the profile start it.",
        );
      }
    }
    profiles.push({ name, description: values.description ?? null, harnesses: members, autostart });
  }
  return profiles;
}
