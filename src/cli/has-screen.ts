import { isTerminal } from "../platform/terminal.ts";

/** Whether there is a person at a terminal that a full-screen interface can be drawn on. */
export const hasScreen = (): boolean => isTerminal(1) && isTerminal(0) && process.env.TERM !== "dumb";
