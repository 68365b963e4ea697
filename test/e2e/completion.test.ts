import { expect } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

/** What is offered for the last word of the line. */
async function offered(box, line, options) {
  const { code, stdout, stderr } = await box.run(["__complete", "--", "fish", ...line.split(" ")], options);
  expect([code, stderr]).toEqual([0, ""]);
  return stdout.split("\n").flatMap((reply) => reply.split("\t")[0] || []);
}

scenario("the verbs offered are those that help lists", async (box) => {
  const { stdout } = await box.run(["help", "all"]);
  const listed = [...stdout.split("Options:")[1].matchAll(/^ {2}([a-z][\w|-]*)/gm)].map(([, names]) =>
    names.split("|"),
  );

  const verbs = await offered(box, "");

  expect(verbs).toEqual(expect.arrayContaining(listed.flat()));
  expect(verbs).not.toContain("__complete");
});

scenario("what is offered follows the verb, its flags and the arguments already given", async (box) => {
  box.config('[harness.job]\ncommand = ["true"]\n');
  expect(await offered(box, "--json daemon ")).toEqual(expect.arrayContaining(["status", "stop"]));
  expect(await offered(box, "help ")).toContain("digest");
  expect(await offered(box, "completions ")).toEqual(["bash", "zsh", "fish"]);
  expect(await offered(box, "logs -n 5 ")).toEqual(["job"]);
  expect(await offered(box, "logs -n ")).toEqual([]);
  expect(await offered(box, "logs job ")).toEqual([]);
  expect(await offered(box, "logs job -")).toEqual(expect.arrayContaining(["--follow", "--config", "--help"]));
});

scenario("the names offered are those that a load finds, however they are declared", async (box) => {
  box.config(`\ufeff[server]\r\nharness_d = "more"
[harness]
inline = { command = ["true"] }
[harness.__proto__]
harness = "codex"
prompt = """
[harness.only-text]
"""
[harness.__proto__.env]
A = "b"
[bare]
harness = "generic"
`);
  box.write(".config/harness/more/a.toml", '[harness.dropped-in]\ncommand = ["true"]\n');
  box.write(".config/harness/more/.swap.toml", '[harness.hidden]\ncommand = ["true"]\n');
  box.write("far/harness.toml", '[project]\nname = "registered"\n[harness.job]\ncommand = ["true"]\n');
  box.write("app/harness.toml", '[harness.own]\ncommand = ["true"]\n');
  await box.run(["up"], { cwd: "far" });

  const listed = (await box.json(["list"], { cwd: "app" })).map((harness) => harness.name);

  expect(listed).toHaveLength(6);
  expect((await offered(box, "run ", { cwd: "app" })).sort()).toEqual([...listed, "own"].sort());
});

scenario("names come from a cache until a file that they came from changes", async (box) => {
  const job = (name) => `[harness.${name}]\ncommand = ["true"]\n`;
  const cache = `${box.state}/names.json`;
  const untilCached = (name) =>
    until(`${name} is cached`, async () => {
      expect(await offered(box, "run ")).toContain(name);
      return existsSync(cache) && readFileSync(cache, "utf8").includes(`"${name}"`);
    });
  box.config(`[server]\nharness_d = "~/d"\n${job("main")}`);
  box.write("d/a.toml", job("one"));
  await box.run(["run", "main"]);

  await untilCached("one");
  writeFileSync(cache, readFileSync(cache, "utf8").replace('"one"', '"remembered"'));
  expect(await offered(box, "run ")).toEqual(["main", "remembered"]);

  box.write("d/a.toml", job("two"));
  await untilCached("two");
  box.write("d/b.toml", job("added"));
  await untilCached("added");
  box.write("app/harness.toml", job("own"));
  expect(await offered(box, "run ", { cwd: "app" })).toEqual(["main", "two", "added", "own", "app/own"]);

  writeFileSync(cache, "{ damaged");
  expect(await offered(box, "run ")).toEqual(["main", "two", "added"]);
});

scenario("a broken config or store offers no names, and says nothing", async (box) => {
  box.write(`${box.state}/harness.db`, "not a database");
  for (const text of ["[harness.job", `a = ${"[".repeat(50_000)}`, 'harness = "x"', Buffer.from("[a]", "utf16le")]) {
    box.config(text);
    expect(await offered(box, "run ")).toEqual([]);
  }
});

scenario("a profile's name is offered where a profile is wanted, and only there", async (box) => {
  box.config('[harness.shell]\nharness = "generic"\n[profile."at work"]\nharnesses = ["shell"]\n');
  expect(await offered(box, "use-profile ")).toEqual(["at work"]);
  expect(await offered(box, "start ")).toEqual(["shell"]);
});
