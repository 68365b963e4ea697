import { expect } from "bun:test";
import { survivesKills, UNHARMED } from "../support/chaos.ts";
import { scenario } from "../support/sandbox.ts";

scenario(
  "six SIGKILLs of serve lose no run, double none, leave no slot unaccounted for, and leave nothing running",
  async (box) => expect(await survivesKills(box, 6, 1)).toMatchObject(UNHARMED),
  { skip: process.platform !== "linux" },
);
