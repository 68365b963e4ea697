import type { LiveSurvey } from "../client/live-survey.ts";
import type { Operator } from "../client/operate.ts";
import type { App } from "./app.ts";

/** What the dashboard's screens share. */
export interface Session extends Operator {
  app: App;
  live: LiveSurvey;
}
