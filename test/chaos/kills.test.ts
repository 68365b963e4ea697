import { expect, test } from "bun:test";
import { survivesKills, UNHARMED } from "../support/chaos.ts";
import { inSandbox } from "../support/sandbox.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? Date.now() % 1e6);
const KILLS = Number(process.env.HARNESS_TEST_KILLS ?? 1000);
const SIDE_BY_SIDE = 4;

test(
  `${KILLS} SIGKILLs of serve lose no run or input, double none, leave no slot unaccounted for, and leave nothing running`,
  async () => {
    console.log(`seed ${SEED}`);
    const shares = Array.from({ length: SIDE_BY_SIDE }, (_, index) =>
      inSandbox((box) => survivesKills(box, Math.floor((KILLS + index) / SIDE_BY_SIDE), SEED + index)),
    );
    // One sandbox's failure must not end the test while the others still have processes.
    await Promise.allSettled(shares);

    const totals = {};
    for (const [figure, value] of (await Promise.all(shares)).flatMap(Object.entries))
      totals[figure] = (totals[figure] ?? 0) + value;
    console.log(totals);
    expect(totals).toMatchObject({ kills: KILLS, ...UNHARMED });
    // Troubles that no input met would prove nothing.
    for (const figure of ["done", "listed", "continued", "turnedAway"]) expect(totals[figure]).toBeGreaterThan(0);
  },
  120_000 + KILLS * 3000,
);
