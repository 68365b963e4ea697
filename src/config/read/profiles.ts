import type { Table } from "../document.ts";
import { readFields, type TableContext } from "../fields.ts";
import { PROFILE_KEYS } from "../keys.ts";
import type { Harness, Profile } from "../model.ts";
import { limitedSuggestions } from "../problem.ts";
import { requiredParam } from "./sources.ts";

export function readProfiles(table: Table | undefined, harnesses: Harness[], context: TableContext): Profile[] {
  const { report } = context;
  const byName = new Map(harnesses.map((harness) => [harness.name, harness]));
  const profiles: Profile[] = [];
  let autostarting: string | undefined;
  const suggest = limitedSuggestions();

  for (const [name, { value, keyPlace }] of table ?? []) {
    if (!(value instanceof Map)) {
      report.error(keyPlace, "a profile must be a table", "Declare it as [profile.NAME], with its keys below.");
      continue;
    }
    const { values, at } = readFields(PROFILE_KEYS, value, { ...context, place: keyPlace });
    if (values.autostart && autostarting !== undefined) {
      report.warning(
        at("autostart"),
        `profile "${name}" will not autostart, since "${autostarting}" comes first`,
        "Keep autostart on one profile.",
      );
    }
    const autostart = values.autostart && autostarting === undefined;
    if (autostart) autostarting = name;
    const members = [...new Set(values.harnesses)];
    for (const member of members) {
      const harness = byName.get(member);
      const about = `profile "${name}": "${member}"`;
      if (!harness) {
        const remedy = suggest(member, byName.keys()) ?? "Declare it, or take it out.";
        report.error(at("harnesses"), `${about} is not a harness`, remedy);
      } else if (harness.mode === "oneshot" && harness.schedule) {
        report.error(
          at("harnesses"),
          `${about} has a schedule, so it cannot be a member`,
          "Take it out of the profile.",
        );
      } else if (harness.mode === "oneshot" && requiredParam(harness)) {
        const message = `${about} has a required parameter, so it cannot be a member`;
        report.error(
          at("harnesses"),
          message,
          `Give ${requiredParam(harness)} a default, or take it out of the profile.`,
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
