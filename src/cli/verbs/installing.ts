import type { Kit } from "./kit.ts";

export function declareInstalling(_kit: Kit): void {}
