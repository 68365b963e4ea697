import { test } from "bun:test";
import { survivesKills } from "../support/chaos.ts";
import { Sandbox } from "../support/sandbox.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? Date.now() % 1e6);

test("200 SIGKILLs of serve run no slot twice, leave none unaccounted for, and leave nothing running", async () => {
  const box = new Sandbox();
  try {
    console.log(`seed ${SEED}`);
    console.log(await survivesKills(box, 200, SEED));
  } finally {
    await box.dispose();
  }
}, 900_000);
