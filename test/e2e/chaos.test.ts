import { survivesKills } from "../support/chaos.ts";
import { scenario } from "../support/sandbox.ts";

scenario(
  "six SIGKILLs of serve run no slot twice, leave none unaccounted for, and leave nothing running",
  (box) => survivesKills(box, 6, 1),
  { skip: process.platform !== "linux" },
);
