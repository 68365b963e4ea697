/** A value as TOML. JSON's strings, numbers, booleans and lists are TOML's too. */
const tomlOf = (value) =>
  typeof value === "object" && !Array.isArray(value) ? `{ ${pairsOf(value).join(", ")} }` : JSON.stringify(value);

const pairsOf = (table) =>
  Object.entries(table).flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${tomlOf(value)}`));

export const table = (header, keys) => `[${header}]\n${pairsOf(keys).join("\n")}\n`;

/** `[harness.NAME]` tables, with a line for the header and one for each key, in order. */
export function harnesses(tables) {
  return Object.entries(tables)
    .map(([name, keys]) => table(`harness.${JSON.stringify(name)}`, keys))
    .join("");
}

/** One harness called `job`, of the claude-code kind unless it has a command or says otherwise. */
export const job = (keys) => harnesses({ job: { harness: keys.command ? undefined : "claude-code", ...keys } });
