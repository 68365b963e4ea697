export { recordedName } from "../client/history.ts";
