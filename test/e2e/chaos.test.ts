import { expect } from "bun:test";
import { survivesKills, UNHARMED } from "../support/chaos.ts";
import { scenario } from "../support/sandbox.ts";

scenario(
  "six SIGKILLs of serve lose no run or input, double none, leave no slot unaccounted for, and leave nothing running",
  async (box) => {
    const figures = await survivesKills(box, 6, 1);
    expect(figures).toMatchObject(UNHARMED);
    expect(figures.continued).toBeGreaterThan(0);
  },
  { skip: process.platform !== "linux" },
);
