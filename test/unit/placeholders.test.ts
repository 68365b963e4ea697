import { expect, test } from "bun:test";
import fc from "fast-check";
import { expand } from "../../src/prompt/placeholders.ts";

const tricky = fc
  .array(fc.constantFrom("{{", "}}", "{", "run.id", "model", "?", "$&", " ", "x"))
  .map((parts) => parts.join(""));

test("a value is put in as it is, whatever it looks like", () => {
  const property = fc.property(tricky, tricky, (model, id) => {
    expect(expand("<{{model}}|{{ run.id? }}>", { model, "run.id": id })).toBe(`<${model}|${id}>`);
  });
  fc.assert(property, { seed: 1 });
});

test("any text can be written so that it stays as it is", () => {
  const property = fc.property(tricky, (text) => {
    expect(expand(text.replaceAll("{{", "{{literal_open}}"), {})).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});
