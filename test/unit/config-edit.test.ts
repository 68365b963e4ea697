import { expect, test } from "bun:test";
import fc from "fast-check";
import { parseDocument } from "../../src/config/document.ts";
import { editTable, removePath } from "../../src/config/edit/edit.ts";
import { parseEntry, valueAsEntry } from "../../src/config/edit/entry.ts";
import { renameKey, renameMentions } from "../../src/config/edit/rename.ts";
import { HARNESS_KEYS } from "../../src/config/keys.ts";

const SEEDED = { seed: 20_260_412, numRuns: 400 };
const KEYS = ["description", "prompt", "model", "retries", "quiet", "extra_args"];

/** The text as plain objects, read as the loader reads it. */
function load(text) {
  const fail = (_, message) => {
    throw new Error(`${message} in\n${text}`);
  };
  const unwrap = ({ value }) => {
    if (value instanceof Map) return Object.fromEntries([...value].map(([key, entry]) => [key, unwrap(entry)]));
    return Array.isArray(value) ? value.map(unwrap) : value;
  };
  return unwrap({ value: parseDocument("", text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n"), { error: fail }) });
}

const awkward = fc.constantFrom(..."a é日😀\"'\\#=,[]{}\n\t\r\x1b\x7f$", '"""', "'''", "\r\n", "$&");
const text = fc.string({ unit: awkward, maxLength: 8 });
const value = fc.oneof(text, fc.nat(), fc.boolean(), fc.array(fc.oneof(text, fc.constantFrom("a", "b", "c"))));

const spelling = fc.constantFrom(
  '"plain"',
  "'~/lit\\eral'",
  '"😀 # not a comment"',
  '"""\nline one\n[harness.fake]\nmodel = "x" \\\n  joined"""',
  "'''\nraw \\ text\n'''",
  '""""quoted""""',
  "1_000",
  "true",
  "[]",
  "[ 'a',\"b\" ]",
  '[\n  "a", # kept A\n  # kept B\n  "b",\n]',
  '[\n  "a" # kept C\n  , "b"\n  , "c" # kept D\n]',
);
const pairs = fc.uniqueArray(
  fc.record({
    key: fc.constantFrom(...KEYS),
    quote: fc.constantFrom("", "", '"', "'"),
    equals: fc.constantFrom(" = ", "=", "\t=  "),
    spelling,
    after: fc.constantFrom("", "", "  # kept beside, 日本", "\n\n# kept below"),
  }),
  { selector: (pair) => pair.key, minLength: 1 },
);

/** Each way to declare the harness `it`, among others. A value stands between « and », after its key. */
const config = fc
  .record({
    pairs,
    shape: fc.nat(6),
    crlf: fc.boolean(),
    bom: fc.boolean(),
    end: fc.constantFrom("", "\n", "\n# kept end"),
  })
  .map(({ pairs, shape, crlf, bom, end }) => {
    const pair = ({ key, quote, equals, spelling }) => `${quote}${key}${quote}${equals}«${key}:${spelling}»`;
    const lines = (prefix) => pairs.map((each) => `${prefix}${pair(each)}${each.after}`).join("\n");
    const inline = (prefix) => pairs.map((each) => prefix + pair(each)).join(", ");
    const other = '[harness.other] # kept header\nmodel = "theirs"';
    const body = [
      `${other}\n\n[harness.it]\n${lines("")}`,
      `[ harness . "it" ]\n${lines("  ")}\n[harness.it.env]\nmodel = "x"\n\n${other}`,
      `${lines("harness.it.")}\n${other}`,
      `[harness]\n${lines("it.")}\nother.model = "theirs"`,
      `[harness]\nit = { ${inline("")}, env = { model = "x" } } # kept brace\n${other}`,
      `harness = { ${inline("it.")}, other = { model = "theirs" } }`,
      `[harness]\nit = {\n${pairs.map((each) => `  ${pair(each)},${each.after}\n`).join("")}}\n${other}`,
    ][shape];
    const marked = `${bom ? "\ufeff" : ""}# kept top\n\n${body}${end}`.replaceAll("\n", crlf ? "\r\n" : "\n");
    return { marked, source: marked.replace(/«\w+:|»/g, ""), keys: pairs.map((each) => each.key), crlf };
  });

const IT = ["harness", "it"];
const edit = (source, changes, path = IT) => editTable(source, path, new Map(Object.entries(changes)));
const commentsOf = (source) => source.match(/# kept[^\r\n]*/g);

function isSubsequence(part, whole) {
  let at = 0;
  for (const character of whole) if (part.startsWith(character, at)) at += character.length;
  return at === part.length;
}

test("any edit loads back as exactly that edit, and keeps the BOM and the line ends", () => {
  const changes = fc.dictionary(fc.constantFrom(...KEYS), fc.option(value, { nil: undefined }), {
    noNullPrototype: true,
  });
  const property = fc.property(config, changes, ({ source, crlf }, changes) => {
    const edited = edit(source, changes);
    const expected = load(source);
    const actual = load(edited);
    Object.assign(expected.harness.it, changes);
    expect({ it: {}, ...actual.harness }).toEqual(expected.harness);
    expect(edited.startsWith("\ufeff")).toBe(source.startsWith("\ufeff"));
    expect(edited).not.toMatch(crlf ? /(?<!\r)\n/ : /\r/);
  });
  fc.assert(property, SEEDED);
});

test("changing a value leaves every byte before it and after it alone", () => {
  const property = fc.property(config, fc.nat(), value, ({ marked, source, keys }, index, fresh) => {
    const key = keys[index % keys.length];
    const [before, after] = marked.split(new RegExp(`«${key}:[^»]*»`)).map((part) => part.replace(/«\w+:|»/g, ""));
    const edited = edit(source, { [key]: fresh });
    expect(edited.slice(0, before.length)).toBe(before);
    expect(edited.slice(edited.length - after.length)).toBe(after);
    if (Array.isArray(fresh)) expect(commentsOf(edited)).toEqual(commentsOf(source));
  });
  fc.assert(property, SEEDED);
});

test("adding a key or a harness only inserts, and removing a key only deletes", () => {
  const property = fc.property(config, value, ({ marked, source, keys }, fresh) => {
    expect(isSubsequence(source, edit(source, { workdir: fresh }))).toBe(true);
    const added = edit(source, { prompt: fresh }, ["harness", "a new.one"]);
    expect(isSubsequence(source, added)).toBe(true);
    expect(load(added).harness).toEqual({ ...load(source).harness, "a new.one": { prompt: fresh } });

    const removed = edit(source, { [keys[0]]: undefined });
    expect(isSubsequence(removed, source)).toBe(true);
    expect(commentsOf(removed)).toEqual(commentsOf(marked.replace(new RegExp(`«${keys[0]}:[^»]*»`), "")));
  });
  fc.assert(property, SEEDED);
});

test("removing a harness leaves the others as they were", () => {
  const property = fc.property(config, ({ source }) => {
    const removed = removePath(source, IT);
    expect(load(removed).harness).toEqual({ other: { model: "theirs" } });
    expect(isSubsequence(removed, source)).toBe(true);
    expect(removed).toContain("# kept top");
  });
  fc.assert(property, SEEDED);
});

test("a renamed harness loads the same under its new name, and nothing else is different", () => {
  const property = fc.property(config, text, ({ source }, name) => {
    const { it, ...others } = load(source).harness;
    expect(load(renameKey(source, IT, name)).harness).toEqual({ ...others, [name]: it });
    expect(renameKey(source, IT, "renamed").replaceAll("renamed", "it")).toBe(source.replace('"it"', "it"));
  });
  fc.assert(property, SEEDED);
});

test("a rename reaches a list of tables and each profile, and no other string", () => {
  const source = (name) =>
    `profile.a.harnesses = ["${name}"]\n[profile.it]\ndescription = "it"\nharnesses = ["x", '${name}']\n[[harness.${name}.fallback]]\nit = ["it"]\n`;
  expect(renameMentions(renameKey(source("it"), IT, "new"), "it", "new")).toBe(source("new"));
});

test("a variable is set and removed however env is written, or if it is not", () => {
  const property = fc.property(config, text, ({ source }, fresh) => {
    const { env } = load(source).harness.it;
    const changes = new Map(Object.entries({ A: fresh, B: "b", model: undefined }));
    const edited = env ? editTable(source, [...IT, "env"], changes) : editTable(source, IT, changes, ["env"]);
    const expected = load(source);
    expected.harness.it.env = { A: fresh, B: "b" };
    expect(load(edited)).toEqual(expected);
  });
  fc.assert(property, SEEDED);
});

test("a changed string keeps its kind of quotes where they can hold it", () => {
  const changed = (old, fresh) => edit(`[harness.it]\nprompt = ${old}`, { prompt: fresh }).split(" = ")[1];
  expect(changed("'~/a'", "~/b")).toBe("'~/b'");
  expect(changed("'a'", "it's")).toBe(`"it's"`);
  expect(changed("'''\na\n'''", "b\\\n")).toBe("'''\nb\\\n'''");
  expect(changed('"a"', 'one\n"two" three')).toBe('"""\none\n"two" three"""');
});

test("a new key goes under its table's last key, not under the next table's comment", () => {
  const source = '[harness.it]\n  model = "a" # why\n\n# About the next.\n[harness.next]\n';
  expect(edit(source, { retries: 2 })).toBe(source.replace("# why\n", "# why\n  retries = 2\n"));
});

test("a list changes item by item, in its own layout", () => {
  const list = (...items) => `[harness.it]\ncheck = [\n${items.map((item) => `  ${item}\n`).join("")}]\n`;
  const source = list("'npm', # the runner", "'test',");
  expect(edit(source, { check: ["npm", "run", "test", "-q"] })).toBe(
    list("'npm', # the runner", "'run',", "'test',", "'-q',"),
  );
  expect(edit(source, { check: ["npm"] })).toBe(list("'npm', # the runner"));
});

test("a list shown in the form reads back as the same list", () => {
  const property = fc.property(fc.array(text, { minLength: 1 }), (words) => {
    const shown = valueAsEntry(
      HARNESS_KEYS.extra_args,
      words.map((word) => ({ value: word })),
    );
    expect(parseEntry(HARNESS_KEYS.extra_args, shown, undefined)).toEqual(words);
  });
  fc.assert(property, SEEDED);
});

test("an entry takes its key's type, and keeps the old value's where there are two", () => {
  expect(parseEntry(HARNESS_KEYS.model, "4", undefined)).toBe("4");
  expect(parseEntry(HARNESS_KEYS.max_cost_usd, "2.50", undefined)).toBe(2.5);
  expect(parseEntry(HARNESS_KEYS.timeout, "90", 60)).toBe(90);
  expect(parseEntry(HARNESS_KEYS.timeout, "0", "1h")).toBe("0");
  expect(parseEntry(HARNESS_KEYS.env_file, ".env", undefined)).toBe(".env");
  expect(parseEntry(HARNESS_KEYS.env_file, ".env", [])).toEqual([".env"]);
  expect(parseEntry(HARNESS_KEYS.check, `sh -c "a 'b'" $HOME`, undefined)).toEqual(["sh", "-c", "a 'b'", "$HOME"]);
  expect(parseEntry(HARNESS_KEYS.check, "make && make test", ["make"])).toBe("make && make test");
  expect(parseEntry(HARNESS_KEYS.check, "make test", "make")).toBe("make test");
  expect(parseEntry(HARNESS_KEYS.check, "cut -d '|'", undefined)).toEqual(["cut", "-d", "|"]);
  expect(() => parseEntry(HARNESS_KEYS.retries, "two", undefined)).toThrow("must be a whole number");
  expect(() => parseEntry(HARNESS_KEYS.check, "sh -c 'a", undefined)).toThrow("not closed");
});
