export interface EmbeddedSource {
  /** Names the build: a digest of the files. */
  id: string;
  /** Text by path from the project's root. */
  files: Record<string, string>;
}

/** Null when Harness runs from source. Compiling replaces this module with one that holds the source. */
export const embedded: EmbeddedSource | null = null;
