/** The runtime's own TOML parser, where it has one. It is many times faster than ours, but keeps no places. */
export const nativeToml: ((text: string) => unknown) | undefined =
  typeof Bun === "undefined" ? undefined : Bun.TOML.parse;
