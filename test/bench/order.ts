/** `npm run order`: records which functions `list` and an idle serve run, for the compiler to lay side by side. */
import { compile, ORDER_FILES } from "../../.ci/compile.ts";
import { fleetConfig, withBoxes } from "./fleet.ts";

await withBoxes([fleetConfig(100)], async (box) => {
  const outfile = box.path("recorder");
  await compile({ outfile, aotRecordOrder: true });
  const recording = (file) => ({ program: [outfile], env: { BUN_AOT_ORDER_OUT: file } });

  const serve = await box.serve([], recording(ORDER_FILES.serve));
  await box.run(["list", "--json"], recording(ORDER_FILES.list));
  // Long enough for an idle tick and a look at the config's files.
  await Bun.sleep(16_000);
  await box.run(["serve", "stop"]);
  await serve.done;
});
