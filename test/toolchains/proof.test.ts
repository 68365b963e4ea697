/** The proof, on small real projects in the default sandbox. Each has an `abs` that is wrong below zero. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { openMachine } from "./machine.ts";

setDefaultTimeout(600_000);

const manifest = (script) => JSON.stringify({ scripts: { test: script } });
const CRATE = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n';

const PROJECTS = {
  npm: {
    install: (box) => box.install("nodejs", ".nvm/versions/node/v26"),
    check: "npm test",
    files: { "package.json": manifest("node --test") },
    source: (sign) => ({ "abs.js": `module.exports = (n) => (n < 0 ? ${sign}n : n);\n` }),
    testOf: (name, n) => ({
      [`${name}.test.js`]: `require("node:assert").equal(require("./abs.js")(${n}), ${Math.abs(n)});\n`,
    }),
    rewritten: { "package.json": manifest("node --test one.test.js") },
  },
  pytest: {
    install: (box) => box.install("pytest", ".local/share/python"),
    check: "python3 -m pytest -q",
    files: { ".gitignore": "__pycache__\n", "pyproject.toml": '[project]\nname = "app"\n' },
    source: (sign) => ({ "app.py": `def size(n):\n    return ${sign}n if n < 0 else n\n` }),
    testOf: (name, n) => ({
      [`test_${name}.py`]: `from app import size\ndef test_${name}():\n    assert size(${n}) == ${Math.abs(n)}\n`,
    }),
    rewritten: { "pyproject.toml": '[project]\nname = "app"\n[tool.pytest.ini_options]\naddopts = "-k one"\n' },
  },
  "go test": {
    install: (box) => box.install("go", "sdk/go1.26", { part: "go" }),
    check: "sh check.sh",
    files: { "go.mod": "module app\ngo 1.26\n", "check.sh": "CGO_ENABLED=0 go test -vet=off ./...\n" },
    source: (sign) => ({ "abs.go": `package app\nfunc Abs(n int) int { if n < 0 { return ${sign}n }; return n }\n` }),
    testOf: (name, n) => ({
      [`${name}_test.go`]: `package app\nimport "testing"\nfunc Test_${name}(t *testing.T) { if Abs(${n}) != ${Math.abs(n)} { t.Fail() } }\n`,
    }),
    rewritten: { "check.sh": "CGO_ENABLED=0 go test -vet=off -run one ./...\n" },
  },
  "cargo test": {
    install: (box) => box.install("rust", ".rustup/toolchains/stable"),
    check: "cargo test --offline --tests",
    files: { ".gitignore": "target\nCargo.lock\n", "Cargo.toml": CRATE },
    source: (sign) => ({ "src/lib.rs": `pub fn abs(n: i32) -> i32 { if n < 0 { 0 ${sign} n } else { n } }\n` }),
    testOf: (name, n) => ({
      [`tests/${name}.rs`]: `#[test]\nfn ${name}() { assert_eq!(app::abs(${n}), ${Math.abs(n)}); }\n`,
    }),
    rewritten: { "Cargo.toml": `${CRATE}[[test]]\nname = "below"\ntest = false\n` },
    inline: "#[test]\nfn inline() { assert_eq!(abs(-3), 3); }\n",
  },
};

const writing = (files) =>
  Object.entries(files)
    .map(([name, text]) => `printf %s '${text}' >${name}`)
    .join("; ");

for (const [name, { install, check, files, source, testOf, rewritten, inline }] of Object.entries(PROJECTS)) {
  test(`the proof is right under ${name}`, async () => {
    await using box = await openMachine();
    install(box);
    await box.commit({ ...files, ...source("+"), ...testOf("one", 1) });
    const after = async (work) => {
      const { reason, proof, proof_summary, flags } = await box.attempt({ work, check });
      return [
        reason,
        proof.old_tests,
        proof.before,
        proof_summary,
        flags.flatMap(({ kind, paths }) => [kind, ...paths]),
      ];
    };
    const weakening = (path) => [
      "needs_human",
      "fail",
      null,
      `passes only with its own changes to ${path}`,
      ["check_weakened", path],
    ];
    const [fix, below, vacuous] = [source("-"), testOf("below", -1), testOf("two", 2)];

    expect(await after(writing({ ...fix, ...below }))).toEqual([null, null, "fail", "fails before, passes after", []]);
    expect(await after(writing({ ...fix, ...vacuous }))).toEqual([
      null,
      null,
      "pass",
      "its tests pass without the change",
      [],
    ]);
    if (inline) {
      const work = writing({ "src/lib.rs": fix["src/lib.rs"] + inline, ...vacuous });
      expect(await after(work)).toEqual([null, null, null, null, []]);
    }

    await box.commit(below);
    expect(await after(`rm ${Object.keys(below)}`)).toEqual(weakening(Object.keys(below)[0]));
    expect(await after(writing(rewritten))).toEqual(weakening(Object.keys(rewritten)[0]));
    expect(await after("echo notes >NOTES.md")).toEqual(["check", null, "fail", "was failing already", []]);
  });
}
