import { abbreviateHome } from "../../platform/paths.ts";
import { plain, shellWords } from "../../text/plain.ts";
import { paint, print, printJson, warn } from "../print/output.ts";
import { type Context, EXIT } from "../program/context.ts";
import type { TemplateName } from "./template-names.ts";
import { writeStarter } from "./write.ts";

export async function init({ locations, json }: Context, { template }: { template: TemplateName }): Promise<number> {
  const { harness, agent, files, warnings } = await writeStarter(locations, template);
  for (const warning of warnings) warn(warning);
  if (json) printJson({ template, harness, agent, files });
  else {
    const command = (...words: string[]): string =>
      shellWords(["harness", ...(locations.isDefault ? [] : ["--config", locations.config]), ...words]);
    const steps = [
      [command("run", harness), template === "pipeline" ? "try the first step; serve runs the rest" : "try it now"],
      [command("serve"), "keep it on schedule; leave this in tmux"],
      template === "pull-request"
        ? [command("review"), "see the branches that wait"]
        : [command("digest"), "see what happened"],
    ] as const;
    const width = Math.max(...steps.map(([line]) => line.length));
    print([
      ...files.map((path) => `Wrote ${plain(abbreviateHome(path))}`),
      "",
      `Read and edit both, then:`,
      ...steps.map(([line, why]) => `  ${plain(line.padEnd(width))}  ${paint("dim", `# ${why}`)}`),
    ]);
  }
  return EXIT.ok;
}
