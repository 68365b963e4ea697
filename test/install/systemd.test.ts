import { expect } from "bun:test";
import { systemd } from "../../src/platform/service/systemd.ts";
import { optionalProgram } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";

const ANALYZE = process.platform === "linux" && optionalProgram("systemd-analyze");

scenario(
  "systemd-analyze accepts the unit, and reads odd paths back as they are",
  async (box) => {
    const odd = box.path("50% of ${HOME} é");
    const { text } = await box.json(["service", "print", "--config", `${odd}/harness.toml`], {
      env: { PATH: `${odd}/"b\\in":${box.env.PATH}` },
    });
    const unit = box.write("harness.service", text);
    const verify = (env) =>
      box.run(["--user", "--man=no", "verify", unit], {
        program: [ANALYZE],
        env: { XDG_RUNTIME_DIR: box.home, ...env },
      });

    expect(await verify()).toEqual({ code: 0, stdout: "", stderr: "" });
    const { stdout: parsed } = await verify({ SYSTEMD_LOG_LEVEL: "debug" });
    expect(parsed).toContain(`Environment: PATH=${odd}/"b\\in":${box.env.PATH}\n`);
    expect(parsed).toContain("KillMode: process");
    expect(parsed).toMatch(/Command Line: \S+ serve --keep-runs --keep-going --config "\S+50% of /);
  },
  { skip: !ANALYZE },
);

scenario(
  "systemd-analyze accepts a program whose path has a quote or a backslash",
  async (box) => {
    const units = ["o'brien", 'a"b', "a\\b"].map((folder, index) => {
      const program = box.write(`${folder}/harness`, "", 0o755);
      return box.write(`${index}.service`, systemd.render({ name: "harness", argv: [program, "serve"], env: {} }));
    });

    const options = { program: [ANALYZE], env: { XDG_RUNTIME_DIR: box.home } };
    expect(await box.run(["--user", "--man=no", "verify", ...units], options)).toEqual({
      code: 0,
      stdout: "",
      stderr: "",
    });
  },
  { skip: !ANALYZE },
);
