/** What Harness appends to an agent's system prompt. */

// Nothing here may vary from run to run, or the provider's prompt cache would never hit.

const IDENTITY =
  "You were started by Harness, which runs AI agents unattended. Nobody is there to answer a question, so finish the task or say what stopped you.";

/** No line of it begins with the marker, so an agent that echoes it has not asked. */
const ASKING = `You were started by Harness, which runs AI agents unattended. Nobody is watching, so make the small choices yourself. Where nothing needs doing, changing nothing is a good result.
If you need a decision from the user, or cannot do the work honestly, stop, and end your answer with a paragraph that begins "NEEDS YOU:" and says what you need. Your work is kept, and you go on once the user has replied. Write those words in no other case, since they mark the task as unfinished.`;

const aboutSource = (folder: string): string =>
  `Harness's own source code is at ${folder}\nYou can read it to learn how Harness works and how to extend it. Start with README.md and docs/contributing/architecture.md; the entry point is src/main.ts.`;

export interface SystemPromptParts {
  /** Null without `introspect`. */
  sourceFolder: string | null;
  /** The text of `system_prompt_file`. */
  user: string | null;
  /** Whether the agent is told how to ask. */
  guarded?: boolean;
}

export function systemPrompt({ sourceFolder, user, guarded }: SystemPromptParts): string {
  const identity = guarded ? ASKING : sourceFolder && IDENTITY;
  return [identity, sourceFolder && aboutSource(sourceFolder), user].filter((text) => text !== null).join("\n\n");
}
