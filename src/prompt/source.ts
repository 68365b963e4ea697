import { FileError, MIB, readText } from "../platform/files.ts";

/** Only a template has its placeholders expanded. */
export type PromptSource = ({ kind: "inline"; text: string } | { kind: "file"; path: string }) & { isTemplate?: true };

const LONGEST_PROMPT = 8 * MIB;

/** The file's text as it is now. Load and spawn both come through here, so they cannot disagree. Throws `FileError`. */
export function readPromptFile(path: string): string {
  const text = readText(path, LONGEST_PROMPT);
  if (text.trim() !== "") return text;
  throw new FileError(text === "" ? "is empty" : "is blank", path, "Write the prompt in it.");
}
