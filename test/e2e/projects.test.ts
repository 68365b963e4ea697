import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { api, pidsIn, resident, states, staying, stopServe, untilStarts, untilView } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { isAlive } from "../support/wait.ts";

const project = (box, folder, toml = resident("web", staying(folder.replaceAll("/", "-")), "")) =>
  box.write(`${folder}/harness.toml`, toml);

scenario("a project runs from up until down, under its own names and in its own folder", async (box) => {
  box.config(resident("web", staying("main"), ""));
  box.write("shop/deep/.keep", "");
  project(
    box,
    "shop",
    `${resident("web", staying("shop"), "")}[harness.where]\ncommand = ["pwd"]\nschedule = "@every 1s"
[harness.long]\ncommand = ["sleep", "600"]\nenabled = true\n`,
  );
  const inside = { cwd: "shop/deep" };
  const serve = await box.serve();
  expect((await box.run(["start", "web"], inside)).stderr).toContain("`harness up`");
  expect(await states(box)).toEqual({ web: "stopped" });

  expect((await box.run(["up"], inside)).stdout).toMatch(/^shop\/web +running/m);
  expect((await box.untilRun("shop/where")).answer).toBe(box.path("shop"));
  await untilStarts(box, "shop");
  expect(await box.json(["stop", "web"], inside)).toMatchObject([{ name: "shop/web", state: "stopped" }]);
  await box.run(["up"], inside);
  const [, pid] = await untilStarts(box, "shop", 2);

  expect(await box.json(["down"], inside)).toMatchObject({
    project: "shop",
    harnesses: ["shop/web", "shop/where", "shop/long"],
  });
  expect(isAlive(pid)).toBe(false);
  expect(await states(box)).toEqual({ web: "stopped" });
  expect(await box.json(["runs", "shop/long"])).toMatchObject([{ trigger: "autostart", outcome: "cancelled" }]);
  expect((await box.run(["logs", "web"], inside)).stdout).toContain(`started, pid ${pid}`);
  await stopServe(serve);
});

scenario("a registered project outlasts serve, and a broken or deleted one stops nothing else", async (box) => {
  box.config("");
  for (const name of ["sound", "broken", "deleted"]) project(box, name);
  box.write("broken/prompt.md", "go");
  project(
    box,
    "broken",
    `${box.read("broken/harness.toml")}[harness.job]\nharness = "pi"\nprompt_file = "prompt.md"\n`,
  );
  for (const cwd of ["sound", "broken", "deleted"])
    expect(await box.run(["up"], { cwd })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("serve is not running"),
    });
  rmSync(box.path("broken/prompt.md"));
  rmSync(box.path("deleted"), { recursive: true });

  await box.serve();
  await untilView(box, "sound/web", { state: "running" });
  expect((await box.run(["list"])).stderr).toMatch(/broken\/harness.toml:.*prompt_file.*deleted\/harness.toml has/s);
  expect((await box.run(["down", "deleted"])).code).toBe(0);
  box.write("broken/prompt.md", "go");
  await untilView(box, "broken/web", { state: "running" });
  expect((await api(box, "GET", "status")).body.problems).toEqual([]);

  const [pid] = await untilStarts(box, "sound");
  project(box, "sound", "oops");
  await api(box, "POST", "reload");
  await untilView(box, "sound/web", { state: "running", pid });
});

scenario("up refuses a project with an error or a name that is taken, and registers nothing", async (box) => {
  box.config("");
  project(box, "one/app");
  const twin = project(box, "two/app");
  project(box, "typo", '[harness.web]\nharness = "generic"\nargz = []\n');
  await box.serve();
  await box.run(["up"], { cwd: "one/app" });

  const refusals = await Promise.all([
    ...["two/app", "typo", "."].map((cwd) => box.run(["up"], { cwd })),
    box.run(["down"]),
  ]);
  expect(refusals).toMatchObject(
    ['"app" is taken by', "argz = []", "no project here", "These are: app (~/one/app)"].map((text) => ({
      code: 2,
      stderr: expect.stringContaining(text),
    })),
  );
  expect((await api(box, "POST", "up", { file: twin })).status).toBe(400);
  expect((await api(box, "GET", "status")).body.projects).toEqual([box.path("one/app/harness.toml")]);
  expect(pidsIn(box, "two-app")).toEqual([]);
});

scenario("a serve started inside a project serves it without registering it, until down", async (box) => {
  project(box, "shop");
  const serve = await box.serve([], { cwd: "shop" });
  const [pid] = await untilStarts(box, "shop");
  expect(serve.stdout).toContain("also serving the project ~/shop/harness.toml");
  await box.run(["down"], { cwd: "shop" });
  expect([isAlive(pid), await states(box)]).toEqual([false, {}]);
});
