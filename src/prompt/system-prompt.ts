/** A part of what Harness appends to an agent's system prompt. Lower orders come first. */
export interface Section {
  name: string;
  order: number;
  text: string;
}

// Nothing here may vary from run to run, or the provider's prompt cache would never hit.

const IDENTITY: Section = {
  name: "identity",
  order: -100,
  text: "You were started by Harness, which runs AI agents unattended. Nobody is there to answer a question, so finish the task or say what stopped you.",
};

function sourceSection(folder: string): Section {
  return {
    name: "harness:source",
    order: -99,
    text: `Harness's own source code is at ${folder}\nYou can read it to learn how Harness works and how to extend it. Start with README.md and docs/contributing/architecture.md; the entry point is src/main.ts.`,
  };
}

export interface SystemPromptParts {
  /** Null without `introspect`. */
  sourceFolder: string | null;
  /** The text of `system_prompt_file`. */
  user: string | null;
}

export function sectionsOf({ sourceFolder, user }: SystemPromptParts): Section[] {
  const sections = [
    ...(user === null ? [] : [{ name: "system_prompt_file", order: 0, text: user }]),
    ...(sourceFolder === null ? [] : [IDENTITY, sourceSection(sourceFolder)]),
  ];
  return sections.sort((a, b) => a.order - b.order);
}

export function systemPrompt(parts: SystemPromptParts): string {
  return sectionsOf(parts)
    .map((section) => section.text)
    .join("\n\n");
}
