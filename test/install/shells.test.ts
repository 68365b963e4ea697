import { expect } from "bun:test";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BINARY, optionalProgram, ROOT } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const FOLDER = join(ROOT, "completions");
const ODD = ["two words", "a:b=c", `it's "x"`, "$(touch run)`touch run`;*!\\", "été ~#{x}"];

const SHELLS = {
  bash: {
    file: "harness.bash",
    args: (box) => ["--noprofile", "--rcfile", box.write("rc", `. '${FOLDER}/harness.bash'; PS1='ready> '`)],
  },
  zsh: {
    file: "_harness",
    args(box) {
      box.write(".zshrc", `fpath+=('${FOLDER}'); autoload compinit; compinit -u -D; bindkey -e; PS1='ready> '`);
      return ["--no-globalrcs"];
    },
  },
  fish: {
    file: "harness.fish",
    args(box) {
      // Or else fish would start building completions from this machine's manual pages.
      for (const base of [".local/share", ".cache"]) box.write(`${base}/fish/generated_completions/.keep`, "");
      return ["-C", `source '${FOLDER}/harness.fish'; function fish_prompt; echo -n 'ready> '; end`];
    },
  },
};

/** Returns a function that types a line, presses Tab, and gives the words as the shell would then pass them on. */
async function open(box, shell, path) {
  symlinkSync(BINARY, box.path("bin/harness"));
  box.script("words", `shift; printf '%s\\0' "$@" >~/draft; mv ~/draft ~/words`);
  const pane = new Pane(box, SHELLS[shell].args(box), { program: [path], columns: 160 });
  await pane.shows("ready>");
  return async (typed) => {
    rmSync(box.path("words"), { force: true });
    pane.type(`harness ${typed}`);
    pane.press("Tab", "C-a");
    pane.type("words ");
    pane.press("Enter");
    await until(
      () => `${shell} runs the completed line:\n${pane.screen()}`,
      () => box.has("words"),
    );
    expect(pane.screen()).not.toMatch(/error|harness:/i);
    return box.read("words").split("\0").slice(0, -1);
  };
}

for (const [shell, { file }] of Object.entries(SHELLS)) {
  const path = optionalProgram(shell);

  scenario(`completions/${file} is what \`harness completions ${shell}\` prints`, async (box) => {
    expect((await box.run(["completions", shell])).stdout).toBe(readFileSync(join(FOLDER, file), "utf8"));
  });

  scenario(
    `${shell} completes verbs, flags, their values, files and names, and keeps odd names text`,
    async (box) => {
      const table = (name) => `[harness.${JSON.stringify(name)}]\ncommand = ["true"]\n`;
      box.config(["nightly", ...ODD].map(table).join(""));
      box.write("other file.toml", table("elsewhere"));
      box.write("broken.toml", "[harness.nightly");
      const tab = await open(box, shell, path);

      expect(await tab("desc")).toEqual(["describe"]);
      expect(await tab("run ni")).toEqual(["run", "nightly"]);
      expect(await tab("run nightly --dr")).toEqual(["run", "nightly", "--dry-run"]);
      expect(await tab("runs --outcome ti")).toEqual(["runs", "--outcome", "timed_out"]);
      expect(await tab("runs --outcome=ti")).toEqual(["runs", "--outcome=timed_out"]);
      expect(await tab("list --config oth")).toEqual(["list", "--config", "other file.toml"]);
      expect(await tab("list --config=oth")).toEqual(["list", "--config=other file.toml"]);
      expect(await tab("--config ~/other\\ file.toml run ")).toEqual(expect.arrayContaining(["elsewhere"]));
      expect(await tab("--config broken.toml run ni")).toEqual(["--config", "broken.toml", "run", "ni"]);
      expect(await tab("run broken.")).toEqual(["run", "broken."]);

      const starts = ["two\\ ", "a:", "it", "\\$", "ét"];
      for (const [index, name] of ODD.entries()) expect(await tab(`run ${starts[index]}`)).toEqual(["run", name]);
      for (const quote of ["'", '"']) {
        expect(await tab(`run ${quote}two w`)).toEqual(["run", ODD[0]]);
        expect(await tab(`run ${quote}it`)).toEqual(["run", ODD[2]]);
      }
      expect(box.has("run")).toBe(false);
    },
    { skip: !path || !TMUX },
  );
}
