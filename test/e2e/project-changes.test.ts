/** A project is served as the user last approved it. */

import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { onTerminal, retype } from "../support/dashboard.ts";
import { install } from "../support/format-10/fixture.ts";
import { furnish } from "../support/format-10/work.ts";
import { alerts, end, notify, shell, untilAlert } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { alterStore } from "../support/store.ts";
import { Pane } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const inside = { cwd: "shop" };
const PLANTED = shell("planted", "touch ~/planted", 'schedule = "@every 1s"');
const write = (box, word, more = "") =>
  box.write("shop/harness.toml", shell("job", `echo ${word}`, 'description = "old"') + more);
const names = async (box) => (await box.json(["list"])).map(({ name }) => name);

async function served(box) {
  const { id } = await box.json(["trigger", "shop/job"]);
  return (await box.untilRun("shop/job", (run) => run.id === id && run.ended_at)).answer;
}

scenario("an edit of a project's file is alerted, and waits for up through reloads and restarts", async (box) => {
  box.config(notify());
  write(box, "approved");
  await box.run(["up"], inside);
  const serve = await box.serve();

  write(box, "edited", PLANTED);

  expect((await untilAlert(box, "config_error")).summary).toContain("~/shop/harness.toml has changed");
  expect((await box.run(["reload"])).stderr).toContain("harness up");
  expect([await served(box), await names(box), alerts(box).length]).toEqual(["approved", ["shop/job"], 1]);
  expect((await box.run(["list"])).stderr).toContain("~/shop/harness.toml has changed");
  await end(serve, "SIGKILL");
  expect(await names(box)).toEqual(["shop/job"]);
  await box.serve([], inside);
  expect([await served(box), box.has("planted")]).toEqual(["approved", false]);

  await box.run(["up"], inside);

  expect(await served(box)).toBe("edited");
  await until("the new harness runs", () => box.has("planted"));
  expect((await box.json(["daemon", "status"])).changed_projects).toEqual([]);
});

scenario("a file that is broken, renamed or deleted is served as it was, and up refuses an error", async (box) => {
  box.config("");
  const file = write(box, "approved");
  await box.serve();
  await box.run(["up"], inside);

  for (const change of [() => write(box, "x", '[project]\nname = "other"'), () => write(box, "x", "[oops")]) {
    change();
    await box.run(["reload"]);
    expect(await served(box)).toBe("approved");
  }
  expect([(await box.run(["up"], inside)).code, (await box.run(["validate"])).code]).toEqual([2, 2]);
  rmSync(file);
  await box.run(["reload"]);
  expect(await served(box)).toBe("approved");
  expect(await box.json(["down", "shop"])).toMatchObject({ harnesses: ["shop/job"] });
});

scenario("a prompt file is still read at each run", async (box) => {
  box.config("");
  box.write("shop/prompt.md", "first");
  box.write("shop/harness.toml", shell("job", "cat", 'prompt_file = "prompt.md"', 'prompt_delivery = "stdin"'));
  await box.serve();
  await box.run(["up"], inside);

  box.write("shop/prompt.md", "second");

  expect(await served(box)).toBe("second");
});

scenario("only a run that a person types inside the project goes by the edited file", async (box) => {
  box.config("");
  write(box, "approved");
  await box.run(["up"], inside);
  write(box, "edited");
  const inRun = { ...inside, env: { HARNESS_NAME: "other", HARNESS_RUN_ID: "99" } };

  expect(await box.run(["run", "job"], inside)).toMatchObject({
    stdout: expect.stringContaining("edited"),
    stderr: expect.stringContaining("`harness up`"),
  });
  for (const [args, options] of [[["run", "shop/job"]], [["run", "job"], inRun], [["rerun", "1"], inside]])
    expect((await box.json(args, options)).answer).toBe("approved");
});

scenario("a project that is not up is served as it was when serve started inside it", async (box) => {
  box.config(notify());
  write(box, "first");
  const serve = await box.serve([], inside);

  write(box, "second");
  await untilAlert(box, "config_error");
  expect([await served(box), (await box.json(["rerun", "1"], inside)).answer]).toEqual(["first", "first"]);

  await end(serve);
  expect((await box.json(["rerun", "1"], inside)).answer).toBe("second");
  const again = await box.serve([], inside);
  expect(await served(box)).toBe("second");
  await end(again);
  await box.serve();
  expect(await names(box)).toEqual([]);
});

for (const how of ["up", "serve"])
  onTerminal(`the form's save is served after ${how}, but takes no other change along`, async (box) => {
    box.config(notify());
    write(box, "approved");
    await box.serve([], how === "serve" ? inside : {});
    if (how === "up") await box.run(["up"], inside);
    const description = async () => (await box.json(["list"]))[0].description;
    const program = ["sh", "-c", '"$@"; exec cat', "sh", ...HARNESS];
    const save = async (text) => {
      const pane = new Pane(box, ["edit", "job"], { program, cwd: box.path("shop"), columns: 160, rows: 70 });
      await retype(pane, "description", text);
      await pane.shows(text);
      pane.press("C-s");
      await pane.shows("Saved");
      return pane;
    };

    await save("mine");
    await until("the edit is served", async () => (await description()) === "mine");
    expect(alerts(box)).toEqual([]);

    box.write("shop/harness.toml", box.read("shop/harness.toml") + PLANTED);
    await (await save("later")).shows("`harness up`");
    await box.run(["reload"]);
    expect([await description(), await names(box)]).toEqual(["mine", ["shop/job"]]);
  });

scenario("a project of a released store goes on as its file stood at the upgrade", async (box) => {
  furnish(box);
  install(box);
  alterStore(box, `INSERT INTO projects VALUES ('${write(box, "approved")}'), ('${box.path("gone/harness.toml")}')`);
  expect((await box.run(["list"])).stderr).toContain("gone/harness.toml:1:1: error");

  write(box, "edited");

  expect((await box.json(["run", "shop/job"])).answer).toBe("approved");
});
