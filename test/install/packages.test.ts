import { expect } from "bun:test";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { optionalProgram, ROOT } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { allow, expectFirstJobToRun, expectFirstTaskToLand } from "./first-job.ts";

const skip = !optionalProgram("npm");

/** Only npm has the developer's environment, for its registry and cache. */
async function installGlobally(box, spec, ...flags) {
  const prefix = box.path("npm prefix");
  await $`npm install --global --prefix ${prefix} --prefer-offline --no-audit --no-fund ${flags} ${spec}`
    .cwd(box.home)
    .quiet();
  allow(box, "readlink");
  return join(prefix, "bin/harness");
}

scenario(
  "the packed tarball installs a harness that runs a first job, even where npm runs no install script",
  async (box) => {
    const tarball = (await $`npm pack --silent --pack-destination ${box.home}`.cwd(ROOT).text()).trim();
    const harness = await installGlobally(box, box.path(tarball), "--ignore-scripts");

    await expectFirstJobToRun(box, harness);
    await expectFirstTaskToLand(box, harness);
    const { path } = await box.json(["source"], { program: [harness] });
    expect(path).toStartWith(box.home);
    expect(
      ["README.md", "docs/reference/install.md", "src/main.ts"].filter((file) => !existsSync(join(path, file))),
    ).toEqual([]);
  },
  { skip },
);

scenario(
  "a git URL installs a harness that runs a first job",
  async (box) => {
    const repository = box.path("repository");
    const kept = readdirSync(ROOT).filter((name) => ![".git", ".cache", "dist", "node_modules"].includes(name));
    for (const name of kept) cpSync(join(ROOT, name), join(repository, name), { recursive: true });
    await $`git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm all`
      .cwd(repository)
      .env(box.env);

    const harness = await installGlobally(box, `git+file://${repository}`);

    await expectFirstJobToRun(box, harness);
    await expectFirstTaskToLand(box, harness);
  },
  { skip },
);

scenario("there is one lock file, and it names no registry", () => {
  expect(readdirSync(ROOT).filter((name) => name.includes("lock"))).toEqual(["package-lock.json"]);
  expect(readFileSync(join(ROOT, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});
