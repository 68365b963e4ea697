import { afterAll, beforeAll, expect } from "bun:test";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { VERSION } from "../../src/version.ts";
import { optionalProgram, ROOT } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { allow, expectFirstJobToRun, expectFirstTaskToLand } from "./first-job.ts";

const skip = !optionalProgram("curl");
const INSTALLER = join(ROOT, "install.sh");
const PROGRAM = ".local/bin/harness";
const TARGET = `${process.platform}-${process.arch}`;
/** What the installer knows its own program by. */
const OURS = "# Run AI agent CLIs unattended";

const release = mkdtempSync(join(tmpdir(), "harness-release-"));
const host = hostFolder(release);

function hostFolder(folder) {
  const fetch = async (request) => {
    const file = Bun.file(join(folder, new URL(request.url).pathname));
    return (await file.exists()) ? new Response(file) : new Response(null, { status: 404 });
  };
  return Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
}

beforeAll(async () => {
  await $`sh .ci/bun .ci/release.ts --base-url ${host.url.href} --target ${TARGET} --quick --out ${release}`
    .cwd(ROOT)
    .quiet();
});

afterAll(() => {
  host.stop(true);
  rmSync(release, { recursive: true });
});

function shell(box, line, env = {}, cwd = box.home) {
  allow(box, "curl", "tar", "gzip", "chmod", Bun.which("sha256sum") ? "sha256sum" : "shasum");
  return box.run([line], { program: ["/bin/sh", "-c"], env, cwd });
}

const curlSh = (box, env, args = "") => shell(box, `curl -fsSL ${host.url}install.sh | sh -s -- ${args}`, env);

/** A release of scripts that print their archive's name, which is quick to make for every platform. */
async function smallRelease(box, archives, script = (name) => `echo ${name}`) {
  let sums = "";
  for (const name of archives) {
    box.write("small/harness", `#!/bin/sh\n${OURS}\n${script(name)}\n`, 0o755);
    await $`tar ${name.endsWith("xz") ? "-cJf" : "-czf"} ${name} harness`.cwd(box.path("small"));
    sums += `${Bun.CryptoHasher.hash("sha256", readFileSync(box.path(`small/${name}`)), "hex")}  ${name}\n`;
  }
  box.write("small/SHA256SUMS", sums);
  const small = hostFolder(box.path("small"));
  box.onDispose(() => small.stop(true));
  return { HARNESS_RELEASE_URL: small.url.href };
}

const pretend = (box, system, machine) => box.script("uname", `[ "$1" = -s ] && echo ${system} || echo ${machine}`);

const installs = (name, body, options) => scenario(name, body, { skip: skip || options?.skip });

installs("on Linux it says how to install what the sandbox lacks, and nothing once that is there", async (box) => {
  const env = await smallRelease(box, ["harness-linux-x64.tar.gz"]);
  pretend(box, "Linux", "x86_64");
  box.script("dnf", "");

  expect((await curlSh(box, env)).stderr).toContain("  sudo dnf install bubblewrap socat\n");
  box.script("bwrap", "");
  expect((await curlSh(box, env)).stderr).toContain("  sudo dnf install socat\n");
  box.script("socat", "");
  expect((await curlSh(box, env)).stderr).not.toContain("sandbox");
});

installs("curl | sh gives a harness that runs a first job, upgrades under serve, and uninstalls", async (box) => {
  box.script("fish", "");
  const completions = [
    ".local/share/bash-completion/completions/harness",
    ".local/share/zsh/site-functions/_harness",
    ".config/fish/completions/harness.fish",
  ];
  const first = await curlSh(box, { SHELL: "/bin/zsh" });
  expect(first).toMatchObject({ code: 0, stdout: "" });
  expect(first.stderr).toContain(`Installed Harness ${VERSION}`);
  expect(first.stderr).toContain(`${box.path(".local/bin")} is not on your PATH`);
  expect(first.stderr).toContain("fpath+=");
  for (const file of completions) expect(box.read(file)).toContain("__complete");
  const serve = await expectFirstJobToRun(box, box.path(PROGRAM));

  const before = statSync(box.path(PROGRAM)).ino;
  const upgrade = await curlSh(box, { PATH: `${box.path(".local/bin")}:${box.env.PATH}` });
  expect(upgrade.code).toBe(0);
  expect(upgrade.stderr).toContain("serve goes on with the old program");
  expect(upgrade.stderr).not.toContain("PATH");
  expect(statSync(box.path(PROGRAM)).ino).not.toBe(before);
  const upgraded = new Date().toISOString();
  await box.untilRun("nightly", (run) => run.outcome === "success" && run.started_at > upgraded);
  await expectFirstTaskToLand(box, box.path(PROGRAM));

  expect(await curlSh(box, {}, "--uninstall")).toMatchObject({ code: 1, stderr: expect.stringContaining("Stop it") });
  serve.kill("SIGTERM");
  await serve.done;
  expect(await curlSh(box, {}, "--uninstall")).toMatchObject({ code: 0 });
  expect(readdirSync(box.path(".local/bin"))).toEqual([]);
  expect(completions.filter((file) => box.has(file))).toEqual([]);
  expect((await box.json(["runs", "nightly"])).length).toBeGreaterThan(1);
  expect(box.has(box.configPath)).toBe(true);
});

for (const [system, machine, libc, target] of [
  ["Linux", "x86_64", "GNU libc", "linux-x64"],
  ["Linux", "aarch64", "GNU libc", "linux-arm64"],
  ["Linux", "x86_64", "musl libc", "linux-x64-musl"],
  ["Linux", "aarch64", "musl libc", "linux-arm64-musl"],
  ["Darwin", "arm64", "", "darwin-arm64"],
  ["Darwin", "x86_64", "", "darwin-x64"],
]) {
  installs(`the installer picks ${target} where that is the platform`, async (box) => {
    pretend(box, system, machine);
    box.script("ldd", `echo "${libc}" >&2; exit 1`);
    const env = await smallRelease(box, [`harness-${target}.tar.gz`]);

    const result = await curlSh(box, { ...env, HARNESS_INSTALL_DIR: "~/my tools/" });

    expect(result).toMatchObject({ code: 0 });
    expect(box.read("my tools/harness")).toContain(`harness-${target}.tar.gz`);
  });
}

installs(
  "the installer takes the xz archive only where it can unpack it",
  async (box) => {
    pretend(box, "Linux", "x86_64");
    const env = await smallRelease(box, ["harness-linux-x64.tar.xz", "harness-linux-x64.tar.gz"]);
    await curlSh(box, env);
    expect(box.read(PROGRAM)).toContain(".tar.gz");

    allow(box, "xz");
    await curlSh(box, env);
    expect(box.read(PROGRAM)).toContain(".tar.xz");
  },
  { skip: !optionalProgram("xz") },
);

installs("on macOS a signature that does not match is made again before the program is tried", async (box) => {
  pretend(box, "Darwin", "x86_64");
  const env = await smallRelease(box, ["harness-darwin-x64.tar.gz"], () => "test -e ~/signed");
  const codesign = (signing) =>
    box.script(
      "codesign",
      `case $* in --verify*) test -e ~/signed ;; "--force --sign - "*/harness) ${signing} ;; esac`,
    );

  codesign("exit 1");
  expect(await curlSh(box, env)).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot sign") });
  expect(box.has(PROGRAM)).toBe(false);

  codesign("echo once >>~/signed");
  for (const _ of ["mismatched", "valid"]) expect(await curlSh(box, env)).toMatchObject({ code: 0 });
  expect(box.read("signed")).toBe("once\n");
});

const ARCHIVE = `harness-${TARGET}.tar.gz`;
for (const [fault, spoil, message] of [
  ["a bad checksum", (box) => box.write(`small/${ARCHIVE}`, "cut o"), "checksum"],
  ["a missing archive", (box) => rmSync(box.path(`small/${ARCHIVE}`)), "cannot download"],
  ["a release without this platform", (box) => box.write("small/SHA256SUMS", "<html>"), `no build for ${TARGET}`],
  ["an unknown platform", (box) => pretend(box, "Plan9", "mips"), "no build for Plan9 on mips"],
  ["a program that does not start", (box) => smallRelease(box, [ARCHIVE], () => "exit 1"), "does not start"],
]) {
  installs(`${fault} leaves the old install whole`, async (box) => {
    box.write(PROGRAM, `${OURS}, the old one`, 0o755);
    const env = await smallRelease(box, [ARCHIVE]);
    await spoil(box);

    expect(await curlSh(box, env)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(box.read(PROGRAM)).toEndWith("the old one");
    expect(readdirSync(box.path(".local/bin"))).toEqual(["harness"]);
  });
}

installs("another tool that is called harness is neither replaced nor removed", async (box) => {
  box.write(PROGRAM, "another tool", 0o755);
  for (const args of ["", "--uninstall"]) {
    expect(await curlSh(box, {}, args)).toMatchObject({ code: 1, stderr: expect.stringContaining("Move it away") });
  }
  expect(box.read(PROGRAM)).toBe("another tool");
});

installs("an installer that is cut off anywhere does nothing", async (box) => {
  const env = await smallRelease(box, [ARCHIVE]);
  const text = readFileSync(INSTALLER, "utf8").trimEnd();
  const cuts = Array.from(text, (_, length) => length).filter((at) => at % 97 === 0 || at > text.length - 20);

  await shell(box, `for cut in ${cuts.join(" ")}; do head -c $cut '${INSTALLER}' | sh; done`, env);
  expect(box.has(".local")).toBe(false);

  await shell(box, `head -c ${text.length} '${INSTALLER}' | sh`, env);
  expect(box.has(PROGRAM)).toBe(true);
});

installs("run as a file in a checkout the installer compiles it, but never when piped there", async (box) => {
  allow(box, "cmp");
  const piped = await shell(box, "cat install.sh | sh", {}, ROOT);
  expect(piped).toMatchObject({ code: 1, stderr: expect.stringContaining("HARNESS_RELEASE_URL") });

  expect(await shell(box, `sh '${INSTALLER}'`)).toMatchObject({ code: 0 });
  expect(await box.run(["--version"], { program: [box.path(PROGRAM)] })).toMatchObject({ stdout: `${VERSION}\n` });
});
