import type { Kit } from "./kit.ts";

export function declareDashboard(_kit: Kit): void {}
