import type { Kit } from "./kit.ts";

export function declareResidents(_kit: Kit): void {}
