/** In a file of its own, so that declaring the verb does not load the templates. */
export const TEMPLATE_NAMES = [
  "scheduled",
  "fix-tests",
  "pull-request",
  "self-improvement",
  "triage",
  "pipeline",
] as const;
export type TemplateName = (typeof TEMPLATE_NAMES)[number];
