import { test } from "bun:test";
import { inSandbox, scenario } from "../../sandbox.ts";
import { FakeGitHub } from "../github.ts";
import { Project } from "../project.ts";

export const openFakeGitHub = (folder, scheme) => new FakeGitHub(folder, scheme);

/** In place of `scenario`, for what is slow or would keep a forge too busy for others. */
export const oneByOne = (name, body) => test(name, () => inSandbox(body), 900_000);

/**
 * The function with which the scenarios declare themselves on one forge: `on(name, settings, body)`. The settings are those
 * of `Project.open`. Every scenario ends by looking for the token, and for a broken rule of the API.
 */
export const onForge =
  (openForge, declare = scenario) =>
  (name, settings, body) =>
    declare(name, async (box) => {
      const project = await Project.open(box, openForge, settings);
      box.onDispose(() => project.forge.close());
      await body(project, project.forge, box);
      await project.expectTokenKept();
    });
