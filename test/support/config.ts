import { afterAll, expect } from "bun:test";
import { loadMain } from "../../src/config/read/load.ts";
import { Sandbox } from "./sandbox.ts";
import { job } from "./toml.ts";

export const oneShot = (keys) => job({ prompt: "go", ...keys });
export const script = (keys) => job({ command: ["tool"], ...keys });

/** A folder for one test file, and ways to load a config in it, in this process. */
export function loader() {
  const box = new Sandbox();
  afterAll(() => box.dispose());

  function load(toml) {
    const config = loadMain({ config: box.write("harness.toml", toml), isDefault: false, isExplicit: true });
    // This one depends on the environment of whoever runs the tests.
    return {
      ...config,
      problems: config.problems.filter((each) => !each.message.includes("inherited from the shell")),
    };
  }

  function expectOnly(severity, toml, words) {
    const config = load(toml);
    expect(config.problems.map((each) => [each.severity, `${each.message} ${each.remedy}`])).toEqual([
      [severity, expect.stringContaining(words)],
    ]);
    return config;
  }

  function loadClean(toml) {
    const config = load(toml);
    expect(config.problems).toEqual([]);
    return config;
  }

  return { box, load, loadClean, expectOnly };
}
