import type { Request } from "./adapter.ts";

/** `[flag, value]`, or nothing when there is no value. */
export function option(flag: string, value: string | number | null | undefined): string[] {
  return value ? [flag, String(value)] : [];
}

/** `flag=VALUE`, which is safe for a value that starts with a dash, and for a flag that takes any number of values. */
export function joined(flag: string, value: string | null | undefined): string[] {
  return value ? [`${flag}=${value}`] : [];
}

export function hasFlag(args: string[], flags: string[]): boolean {
  return args.some((arg) => flags.includes(arg.replace(/=.*/s, "")));
}

/** The only tools to offer; null leaves it to the CLI. `readers` are the CLI's tools that change nothing. */
export function toolsOf({ readOnly, allowedTools }: Request, readers: string[]): string[] | null {
  return readOnly ? readers.filter((tool) => allowedTools?.includes(tool) ?? true) : (allowedTools ?? null);
}

/** The prompt as the last argument, behind `--` where it could be read as a flag or as the value of the user's last one. */
export function positional(prompt: string, request: Pick<Request, "extraArgs">): string[] {
  return prompt.startsWith("-") || request.extraArgs.length > 0 ? ["--", prompt] : [prompt];
}

/** Takes every `flag VALUE` and `flag=VALUE` out of the arguments, for which `accepts` holds. */
export function extractOption(
  args: string[],
  flags: string[],
  accepts: (value: string) => boolean = () => true,
): { values: string[]; rest: string[] } {
  const values: string[] = [];
  const rest: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? "";
    const flag = flags.find((each) => arg.startsWith(`${each}=`));
    const value = flag ? arg.slice(flag.length + 1) : flags.includes(arg) ? args[index + 1] : undefined;
    if (value === undefined || !accepts(value)) rest.push(arg);
    else {
      values.push(value);
      if (!flag) index++;
    }
  }
  return { values, rest };
}
