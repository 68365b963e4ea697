import { Option } from "@commander-js/extra-typings";
import { TEMPLATE_NAMES } from "../init/template-names.ts";
import { FREE_TEXT_OUTPUT, type Kit } from "./kit.ts";

export function declareSettingUp({ verb, dispatch }: Kit): void {
  verb("edit", "change a harness in a form or, with no name, add one", "nightly", "")
    .argument("[name]", "a harness")
    .action((name) => dispatch(async (context) => (await import("../edit.ts")).edit(context, name)));

  verb("init", "write a starter config and prompt", "", "--template fix-tests")
    .addOption(new Option("--template <template>", "which starter").choices(TEMPLATE_NAMES).default(TEMPLATE_NAMES[0]))
    .action((options) => dispatch(async (context) => (await import("../init/init.ts")).init(context, options)));

  verb("validate", "check the config and report every problem", "", "--config other.toml --json").action(() =>
    dispatch(async (context) => (await import("../validate.ts")).validate(context)),
  );

  verb("ask", "ask your agent about Harness, your config and your runs", '"why did nightly fail?"')
    .argument("<question...>", "what you want to know")
    .configureOutput(FREE_TEXT_OUTPUT)
    .option("--agent <kind>", "which agent; the first one installed when left out")
    .option("--model <model>", "the model, as that agent names it")
    .action((words, options) => dispatch(async (context) => (await import("../ask.ts")).ask(context, words, options)));

  verb("source", "print where Harness's own source is", "").action(() =>
    dispatch(async (context) => (await import("../source.ts")).source(context)),
  );
}
