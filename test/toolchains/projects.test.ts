/** Real projects, with real toolchains, in the sandbox that a worktree job gets when it has no sandbox key. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { installed } from "./install.ts";
import { openMachine, urlOf } from "./machine.ts";

setDefaultTimeout(300_000);

const digest = (kind, path, encoding = "hex") => new Bun.CryptoHasher(kind).update(readFileSync(path)).digest(encoding);

/** Both registries have `@corp/greet`. It says which it came from, and its install script leaves a mark. */
async function publishToNpm(box) {
  for (const registry of ["public", "private"]) {
    const manifest = { name: "@corp/greet", version: "1.0.0", scripts: { postinstall: "touch ran" } };
    box.write({
      "package/package.json": JSON.stringify(manifest),
      "package/index.js": `module.exports = "${registry}";`,
    });
    await box.sh(`tar czf ${registry}/greet.tgz package`, ".");
    const integrity = `sha512-${digest("sha512", box.path(`${registry}/greet.tgz`), "base64")}`;
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `${urlOf(registry)}/greet.tgz`, integrity } } };
    box.write({
      [`${registry}/@corp/greet`]: JSON.stringify({ name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions }),
    });
  }
}

for (const [manager, toolchain] of [
  ["npm", "nodejs"],
  ["pnpm", "pnpm"],
]) {
  test(`${manager} under nvm installs a private scope's package, with ignore-scripts`, async () => {
    await using box = await openMachine();
    box.install(toolchain, ".nvm/versions/node/v26");
    await publishToNpm(box);
    const token = `${urlOf("private").slice("http:".length)}/:_authToken=secret-token`;
    // No step has these variables.
    const personal = "prefix=${XDG_DATA_HOME}/npm\ninit-author-name=${AUTHOR}\n";
    Object.assign(box.env, { XDG_DATA_HOME: box.path(".local/share"), AUTHOR: "User" });
    box.write({
      ".npmrc": `${personal}registry=${urlOf("public")}/\n@corp:registry=${urlOf("private")}/\nignore-scripts=true\n${token}\n`,
    });
    await box.commit({
      ".gitignore": "node_modules\n*lock*\n",
      "package.json": JSON.stringify({
        ...{ scripts: { test: "node --test" }, dependencies: { "@corp/greet": "1.0.0" } },
        pnpm: { onlyBuiltDependencies: ["@corp/greet"] },
      }),
      "greet.test.js": 'require("node:assert").equal(require("@corp/greet"), "private");',
    });

    const check = `${manager} test; test ! -e node_modules/@corp/greet/ran; test -z "$(git status --porcelain)"; ! grep secret-token ~/.npmrc`;
    await box.runTwice({ setup: `${manager} install`, check }, ["private/greet.tgz"]);
  });
}

test("mise's shims give the node that the project pins, and elsewhere the user's default", async () => {
  await using box = await openMachine();
  box.install("mise", ".local/share/mise-itself", { onPath: false });
  box.install("nodejs", ".local/share/mise/installs/node/26.10.0", { onPath: false });
  box.write({
    ".local/share/mise/installs/node/20.0.0/bin/node": "#!/bin/sh\necho v20.0.0\n",
    ".config/mise/config.toml": '[env]\n_.path = ["/opt"]\nGH_PAT = "secret-token"\n[tools]\nnode = "20.0.0"\n',
  });
  await box.commit({ "mise.toml": '[tools]\nnode = "26.10.0"\n[env]\nSTAGE = "test"\n' });
  await box.sh(`chmod +x ~/.local/share/mise/installs/node/20.0.0/bin/node
ln -s ~/.local/share/mise-itself/bin/mise ~/.local/bin/mise; mise trust; mise reshim`);
  box.env.PATH = `${box.path(".local/share/mise/shims")}:${box.env.PATH}`;
  const check = 'test "$(node -v) $(node -p process.env.STAGE) $(cd /; node -v)" = "v26.10.0 test v20.0.0"';

  await box.sh(check);
  await box.run({ check: `${check}; test "$(node -p process.env.GH_PAT)" = undefined` });
});

test("uv installs from the user's index, into a Python of its own", async () => {
  await using box = await openMachine();
  box.install("uv", ".local/share/uv-itself");
  box.install("pre-commit", ".local/share/uv/python/cpython-3.15.0-linux-x86_64-gnu", { onPath: false });
  const wheel = "greet-1.0-py3-none-any.whl";
  box.write({
    "wheel/greet.py": 'WORD = "hello"\n',
    "wheel/greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
    "wheel/greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "wheel/greet-1.0.dist-info/RECORD": "",
    "private/simple/greet/index.html": `<a href="/${wheel}">${wheel}</a>`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${urlOf("private")}/simple"\ndefault = true\n`,
  });
  await box.sh(`zip -qr ~/private/${wheel} .`, "wheel");
  await box.commit({
    ".gitignore": ".venv\n__pycache__\n",
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.15"\ndependencies = ["greet"]\n',
    "test_app.py":
      "import greet, unittest\nclass T(unittest.TestCase):\n  def test(self): assert greet.WORD == 'hello'\n",
  });
  await box.sh("uv lock; git add -A; git commit -qm lock");

  await box.runTwice({ setup: "uv sync --locked", check: "uv run python -m unittest" }, [`private/${wheel}`]);
});

test("pip takes no public namesake when an extra index has lost its login", async () => {
  await using box = await openMachine();
  box.install("pre-commit", ".pyenv/versions/3");
  const wheel = "greet-1.0-py3-none-any.whl";
  const withLogin = urlOf("private").replace("//", "//me:secret-token@");
  box.write({
    "wheel/greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
    "wheel/greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "public/simple/greet/index.html": `<a href="/${wheel}">${wheel}</a>`,
    ".config/pip/pip.conf": `[global]\nindex-url = ${urlOf("public")}/simple\nextra-index-url = ${withLogin}/simple\n`,
  });
  await box.sh(`zip -qr ~/public/${wheel} .`, "wheel");
  await box.commit({ ".gitignore": "*.whl\n.venv\n" });
  const download = "python -m venv .venv; .venv/bin/pip download greet 2>&1";
  // The private index shows nothing, as some do to a stranger.
  expect(await box.sh(download)).toContain("Successfully downloaded");

  await box.run({ check: `${download} | grep "No matching distribution"` });
});

test("cargo builds with a crate from the user's mirror", async () => {
  await using box = await openMachine();
  box.install("rust", ".rustup/toolchains/stable", { onPath: false });
  box.write({
    "greet-1.0.0/Cargo.toml": '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n',
    "greet-1.0.0/src/lib.rs": 'pub const WORD: &str = "hello";\n',
    "private/config.json": JSON.stringify({ dl: `${urlOf("private")}/{crate}-{version}.crate` }),
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "corp"\n[source.corp]\nregistry = "sparse+${urlOf("private")}/"\n`,
    ".cargo/credentials.toml": '[registry]\ntoken = "secret-token"\n',
  });
  await box.sh(
    "tar czf private/greet-1.0.0.crate greet-1.0.0; mkdir .cargo/bin; ln -s ~/.rustup/toolchains/stable/bin/[cr][au][rs]* .cargo/bin",
    ".",
  );
  const cksum = digest("sha256", box.path("private/greet-1.0.0.crate"));
  box.write({ "private/gr/ee/greet": JSON.stringify({ name: "greet", vers: "1.0.0", deps: [], features: {}, cksum }) });
  box.env.PATH = `${box.path(".cargo/bin")}:${box.env.PATH}:${box.path(".rustup/toolchains/stable/bin")}`;
  await box.commit({
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
    "src/lib.rs": '#[test]\nfn greets() { assert_eq!(greet::WORD, "hello"); }\n',
  });

  const check = "cargo test --lib; test ! -e ~/.cargo/credentials.toml";
  await box.runTwice({ setup: "cargo fetch", check }, ["private/greet-1.0.0.crate"]);
});

test("Go in ~/sdk builds with a module from the user's proxy, and the second run compiles none of it", async () => {
  await using box = await openMachine();
  box.install("go", "sdk/go1.26", { part: "go" });
  const [module, versions] = ["example.com/greet@v1.0.0", "private/example.com/greet/@v"];
  box.write({
    [`${module}/go.mod`]: "module example.com/greet\n",
    [`${module}/greet.go`]: 'package greet\nconst Word = "hello"\n',
    [`${versions}/v1.0.0.mod`]: "module example.com/greet\n",
    [`${versions}/v1.0.0.info`]: '{"Version": "v1.0.0"}',
    "work/go.mod": "module app\ngo 1.26\nrequire example.com/greet v1.0.0\n",
    "work/app_test.go":
      'package app\nimport ("testing"; "example.com/greet")\nfunc TestWord(t *testing.T) { if greet.Word != "hello" { t.Fail() } }\n',
  });
  await box.sh(`zip -qrD ${versions}/v1.0.0.zip ${module}`, ".");
  await box.sh(`go env -w GOPROXY=${urlOf("private")} GONOSUMDB=example.com CGO_ENABLED=0; go mod tidy`);
  await box.commit({});

  await box.runTwice({ setup: "go mod download", check: "go test ./..." }, [`${versions}/v1.0.0.zip`]);
  await box.run({ check: 'test -z "$(go build -v testing example.com/greet 2>&1)"' });
});

test("an agent commits a file to LFS, in a project with a submodule", async () => {
  await using box = await openMachine();
  box.install("git-lfs", ".local/share/git-lfs");
  box.write({ "library/lib.txt": "library\n" });
  await box.sh("git init -q; git add -A; git commit -qm library", "library");
  await box.sh(
    "git init -q; git lfs install; git lfs track '*.bin'; git -c protocol.file.allow=always submodule add -q ~/library lib",
  );
  await box.commit({ "old.bin": "old\n" });

  const { branch } = await box.run({
    setup: "git submodule update --init",
    work: "echo first >new.bin; git add new.bin; git commit -qm first; echo second >new.bin; rm old.bin; git checkout old.bin",
    check: 'test "$(cat old.bin new.bin lib/lib.txt | xargs)" = "old second library"',
  });

  expect(await box.sh(`git show ${branch}:new.bin`)).toStartWith("version https://git-lfs");
  expect(await box.sh(`git checkout -q ${branch}~; cat new.bin; git checkout -q ${branch}; cat new.bin`)).toBe(
    "first\nsecond",
  );
});

test("pre-commit's hook refuses the agent's bad commit, and lets the good one pass", async () => {
  await using box = await openMachine();
  const tool = ".local/share/uv/tools/pre-commit";
  box.install("pre-commit", tool, { onPath: false });
  const script = readFileSync(`${installed("pre-commit")}/bin/pre-commit`, "utf8");
  await box.commit({
    ".pre-commit-config.yaml":
      "repos: [{repo: local, hooks: [{id: todo, name: todo, entry: TODO, language: pygrep, files: txt}]}]\n",
  });
  box.write({ ".local/bin/pre-commit": script.replace(/^#!.*/, `#!${box.path(tool)}/bin/python3`) });
  await box.sh(`chmod +x ~/.local/bin/pre-commit; ln -s ~/${tool}/bin/identify-cli ~/.local/bin; pre-commit install`);

  const { branch } = await box.run({
    work: "echo TODO >a.txt; git add a.txt; if git commit -qm bad; then exit 1; fi; echo done >a.txt; git commit -qam good",
    check: "pre-commit run --all-files",
  });

  expect([await box.sh(`git log --format=%s ${branch}`), existsSync(box.path("work/a.txt"))]).toEqual([
    "good\nstart",
    false,
  ]);
});
