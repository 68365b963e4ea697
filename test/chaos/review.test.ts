import { test } from "bun:test";
import { expectSafeReview } from "../support/review-property.ts";
import { inSandbox } from "../support/sandbox.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? Date.now() % 1e6);

for (let seed = SEED; seed < SEED + 8; seed++) {
  test(
    `60 random runs, replies and decisions lose no commit and land nothing red (seed ${seed})`,
    () => inSandbox((box) => expectSafeReview(box, seed, 60)),
    20 * 60_000,
  );
}
