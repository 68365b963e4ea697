import { expect } from "bun:test";
import { scenario } from "../support/sandbox.ts";

// No test here measures time. Most of these inputs take minutes or gigabytes unless they are read in linear time.

const JOB = '[harness.job]\ncommand = ["true"]\n';
const numbered = (count, text) => Array.from({ length: count }, (_, index) => text(index)).join("");

async function problemsOf(box, toml) {
  box.config(toml);
  return (await box.json(["validate"])).problems;
}

async function namesOffered(box) {
  const { code, stdout, stderr } = await box.run(["__complete", "--", "fish", "run", ""]);
  expect([code, stderr]).toEqual([0, ""]);
  return stdout.split("\n").filter(Boolean);
}

scenario("an env file with 200,000 blank lines gives its variables", async (box) => {
  const blank = "\n".repeat(200_000);
  const file = box.write("keys.env", `A=1\n${blank}# note\n${blank}export B="2"\n# note\n${blank}`);
  box.config(`[harness.job]\ncommand = ["sh", "-c", "echo got $A $B"]\nenv_file = "${file}"\n`);

  const { code, stdout, stderr } = await box.run(["run", "job"]);

  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("got 1 2");
});

scenario("among 40,000 values of several lines, the one bad line is found", async (box) => {
  const file = box.write("keys.env", `${numbered(40_000, (index) => `A${index}="x\ny${index}"\n`)}oops\n`);

  expect(await problemsOf(box, `${JOB}env_file = "${file}"`)).toMatchObject([
    { message: expect.stringContaining("line 80001 is not NAME=value") },
  ]);
});

scenario("past the first 20, bad lines of an env file and unknown keys are counted", async (box) => {
  const file = box.write("keys.env", "oops\n".repeat(50_000));
  const problems = await problemsOf(
    box,
    `${JOB}env_file = "${file}"\n${numbered(10_000, (index) => `k${index} = 1\n`)}`,
  );

  expect(problems).toHaveLength(42);
  expect(problems[20].message).toEndWith("and 49980 more lines may be misread");
  expect(problems[41]).toMatchObject({ line: 24, message: "9980 more unknown keys in this table" });
});

const TOO_LARGE = expect.stringContaining("the config file is over the limit of 2 MiB");
const TOO_DEEP = [{ severity: "error", message: expect.stringContaining("values nest more than 32 deep") }];

scenario("a file that is over the limit is refused, and Tab offers nothing from it", async (box) => {
  const toml = `${JOB}unset_env = [${'"a",'.repeat(1_000_000)}]`;

  expect(await problemsOf(box, toml)).toMatchObject([{ severity: "error", message: TOO_LARGE }]);
  expect(await namesOffered(box)).toEqual([]);
});

// In turn, since each takes up to a gigabyte.
scenario("the densest files under the limit are read or refused with an error", async (box) => {
  for (const [text, problems] of [
    [`unset_env = [${"1,".repeat(1_000_000)}]`, [{ line: 3, message: "unset_env must be a list of strings" }]],
    [`a = ${"[".repeat(1_000_000)}`, [{ message: expect.stringContaining("not valid TOML") }]],
    [`a = ${"[".repeat(1_000_000)}${"]".repeat(1_000_000)}`, TOO_DEEP],
    [`${"a.".repeat(1_000_000)}a = 1`, TOO_DEEP],
    ["#\n".repeat(1_000_000), []],
  ]) {
    expect(await problemsOf(box, JOB + text)).toMatchObject(problems);
  }
});

scenario("a drop-in that is over the limit is named, and the other files still load", async (box) => {
  const file = box.write("d/big.toml", `[harness.big]\ncommand = [${'"a",'.repeat(1_000_000)}]`);

  expect(await problemsOf(box, `${JOB}[server]\nharness_d = "~/d"`)).toMatchObject([{ file, message: TOO_LARGE }]);
  expect(await namesOffered(box)).toEqual(["job"]);
});

scenario("10,000 schedules that share a large prompt and a large env file load", async (box) => {
  box.write("prompt.md", "x".repeat(8_000_000));
  box.write(
    "keys.env",
    numbered(30_000, (index) => `NAME_${index}=value\n`),
  );
  const keys = 'command = ["cat"]\nprompt_file = "~/prompt.md"\nenv_file = "~/keys.env"\n';
  box.config(
    numbered(10_000, (index) => `# A job\n[harness.j${index}]\n${keys}schedule = "${index % 60} 3 * * *"\n\n`),
  );

  expect(await box.run(["validate"])).toMatchObject({ code: 0, stdout: "ok: 10000 harnesses\n" });
  expect(await namesOffered(box)).toHaveLength(10_000);
});

scenario("each of many unknown members of a profile is an error, and the first ones get a suggestion", async (box) => {
  const jobs = numbered(3000, (index) => `[harness.job-${index}]\ncommand = ["true"]\n`);
  const members = `"${"y".repeat(90_000)}", ${numbered(20_000, (index) => `"jab-${index}", `)}`;

  const problems = await problemsOf(box, `${jobs}[profile.all]\nharnesses = [${members}]`);

  expect(problems).toHaveLength(20_001);
  expect(problems[0].message.length).toBeLessThanOrEqual(5000);
  expect(problems[1].remedy).toBe('Did you mean "job-0"?');
});

scenario("a huge line gets the error that a short one would", async (box) => {
  for (const [text, message] of [
    [`${"x".repeat(1_000_000)} = 1`, 'unknown key "xxx'],
    [`timeout = "${"9".repeat(90_000)}x"`, "timeout must be a duration"],
    [`# ${"env={ ".repeat(150_000)}}\n${" ".repeat(200_000)}?`, "not valid TOML"],
  ]) {
    box.config(JOB + text);
    const { code, stderr } = await box.run(["validate"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr.length).toBeLessThan(6000);
  }
});
