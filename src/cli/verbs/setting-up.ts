import type { Kit } from "./kit.ts";

export function declareSettingUp({ verb, dispatch }: Kit): void {
  verb("validate", "check the config and report every problem", "", "--config other.toml --json").action(() =>
    dispatch(async (context) => (await import("../validate.ts")).validate(context)),
  );

  verb("source", "print where Harness's own source is", "").action(() =>
    dispatch(async (context) => (await import("../source.ts")).source(context)),
  );
}
