/** Apart from the templates, so that declaring the verb does not load them. */
export const TEMPLATE_NAMES = ["scheduled", "fix-tests", "self-improvement"] as const;
export type TemplateName = (typeof TEMPLATE_NAMES)[number];
