import { expect, test } from "bun:test";
import fc from "fast-check";
import { refuseNewOptions, textInScript } from "../../src/prompt/arguments.ts";
import { expand, PLACEHOLDERS, placeholdersIn, placeholdersInArgv } from "../../src/prompt/placeholders.ts";
import { withData } from "../../src/prompt/sections.ts";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { size: "medium" }).map((parts) => parts.join(""));

const tricky = textOf("{{", "}}", "{", "}", "run.id", "model", "params.", "prompt", "?", "$&", " ", "\n", "x");
const foreign = fc.constantFrom("text ", "{{.Name}}", "${{ env.X }}", "{{range}}", "{run.id}", "{{models}}", "{", "}}");
const use = fc.record({
  name: fc.constantFrom(...PLACEHOLDERS, "params.issue"),
  isOptional: fc.boolean(),
  padding: fc.constantFrom("", " "),
});
const written = ({ name, isOptional, padding }) => `{{${padding}${name}${isOptional ? "?" : ""}${padding}}}`;

test("a value is put in as it is, whatever it looks like", () => {
  holds(tricky, tricky, (model, id) => {
    expect(expand("<{{model}}|{{ run.id? }}>", { model, "run.id": id })).toBe(`<${model}|${id}>`);
  });
});

test("any text can be written so that it stays as it is", () => {
  holds(tricky, (text) => {
    expect(expand(text.replaceAll("{{", "{{literal_open}}"), {})).toBe(text);
  });
});

test("among other tools' braces, every placeholder is found and filled in, and nothing else changes", () => {
  const values = Object.fromEntries([...PLACEHOLDERS, "params.issue"].map((name) => [name, `<${name}>`]));
  holds(fc.array(fc.oneof(foreign, use)), (parts) => {
    const template = parts.map((part) => (part.name ? written(part) : part)).join("");

    expect(placeholdersIn(template)).toEqual(
      parts.filter(({ name }) => name).map(({ name, isOptional }) => ({ name, isOptional })),
    );
    expect(expand(template, values)).toBe(parts.map((part) => values[part.name] ?? part).join(""));
  });
});

test("with no values, a text fails exactly when the check at load finds a placeholder that is not optional", () => {
  holds(fc.array(fc.oneof(tricky, use.map(written)), { maxLength: 3 }), (parts) => {
    const text = parts.join("");
    const uses = placeholdersIn(text);
    const filling = expect(() => expand(text, Object.fromEntries(uses.map(({ name }) => [name, null]))));

    if (uses.every(({ isOptional }) => isOptional)) filling.not.toThrow();
    else filling.toThrow("has no value");
  });
});

test("{{prompt}} is a placeholder only in argv", () => {
  expect([placeholdersIn("{{prompt}}"), expand("{{prompt}}", {})]).toEqual([[], "{{prompt}}"]);
  expect(placeholdersInArgv("{{prompt_file}}")).toEqual([{ name: "prompt_file", isOptional: false }]);
});

test("no value makes an option of an argument that was not written as one", () => {
  const element = fc.constantFrom("{{model}}", "{{run.id}}{{model}}", "a{{model}}", "--x={{model}}", "-v");
  holds(fc.array(element), textOf("-", "x"), (template, model) => {
    const argv = template.map((word) => expand(word, { model, "run.id": "" }));
    const options = (words) => words.filter((word) => word.startsWith("-")).length;
    const checking = expect(() => refuseNewOptions(template, argv, []));

    if (options(argv) > options(template)) checking.toThrow("taken for an option");
    else checking.not.toThrow();
  });
});

test.each([
  [["sh", "-c", "echo {{params.x}}"], "params.x"],
  [["env", "A=1", "/bin/bash", "-euo", "pipefail", "-lc", "cat '{{event.path}}'"], "event.path"],
  [["bash", "--rcfile", "rc", "-ic", "echo {{params.x}}"], "params.x"],
  [["fish", "--command=echo {{params.x}}"], "params.x"],
  [["sh", "-c", "--", "{{prompt}}"], "prompt"],
  [["sh", "-c", 'echo "$1" {{run.id}}', "sh", "{{params.x}}"], undefined],
  [["sh", "script.sh", "-c", "{{params.x}}"], undefined],
  [["git", "-c", "user.name={{params.x}}"], undefined],
])("in %j, the text that a shell would run is %p", (argv, name) => {
  expect(textInScript(argv)).toBe(name);
});

test("data ends where its fence ends, and mentions no file", () => {
  holds(textOf("</data>", "</data-", "```", "\n", "@", "\\", " ", "x"), fc.boolean(), (text, copiesFence) => {
    const data = `${text}${copiesFence ? withData("", "", text, true) : "\n"}`;
    const [, , inside, after] = /^<(data-\w+)>\n(.*?)<\/\1>(.*)/ms.exec(withData("Go.", "data", data, true));

    expect([inside.replaceAll("\\@", "@"), after]).toEqual([data, "\n"]);
    expect(inside).not.toMatch(/(?<!\\)@/);
  });
});
