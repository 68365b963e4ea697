import { expectSafeReview } from "../support/review-property.ts";
import { scenario } from "../support/sandbox.ts";

for (const seed of [1, 2])
  scenario(`random runs, replies and decisions lose no commit and land nothing red (seed ${seed})`, (box) =>
    expectSafeReview(box, seed, 14),
  );
