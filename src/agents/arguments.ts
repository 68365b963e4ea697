import type { Request } from "./adapter.ts";

/** `[flag, value]`, or nothing when there is no value. */
export function option(flag: string, value: string | number | null | undefined): string[] {
  return value ? [flag, String(value)] : [];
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
    const joined = flags.find((flag) => arg.startsWith(`${flag}=`));
    const value = joined ? arg.slice(joined.length + 1) : flags.includes(arg) ? args[index + 1] : undefined;
    if (value === undefined || !accepts(value)) rest.push(arg);
    else {
      values.push(value);
      if (!joined) index++;
    }
  }
  return { values, rest };
}
