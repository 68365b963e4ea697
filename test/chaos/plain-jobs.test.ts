import { expect, test } from "bun:test";
import RELEASED_CALLS from "../fixtures/plain-jobs.json";
import { FORMAT_10 } from "../support/format-10/work.ts";
import { plainCalls, withSideChannels } from "../support/plain-jobs.ts";
import { binaryOf, hasCommit } from "../support/released.ts";
import { inSandbox } from "../support/sandbox.ts";

if (!hasCommit(FORMAT_10))
  console.warn(`\nSKIPPING the test of plain jobs, which needs ${FORMAT_10} in git's history\n`);

test.skipIf(!hasCommit(FORMAT_10))(
  "a plain job's argv, stdin, variables and folder are the released binary's",
  async () => {
    const program = [await binaryOf(FORMAT_10)];
    const released = await inSandbox((box) => plainCalls(Object.assign(box, { program })));

    expect(released).toEqual(RELEASED_CALLS);
    expect(await inSandbox(plainCalls)).toEqual(withSideChannels(released));
  },
  300_000,
);
