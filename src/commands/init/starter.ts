/** The config and prompt that `harness init` writes. */

import type { VendorKind } from "../../agents/kinds.ts";
import type { Toolchain } from "../../backlog/detect.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { shellWords } from "../../text/plain.ts";
import { fillBlanks } from "../../text/words.ts";
import fixTestsPrompt from "./templates/fix-tests.md" with { type: "text" };
import fixTestsConfig from "./templates/fix-tests.tmpl" with { type: "text" };
import issuesPrompt from "./templates/issues.md" with { type: "text" };
import issuesConfig from "./templates/issues.tmpl" with { type: "text" };
import pipelinePrompt from "./templates/pipeline.md" with { type: "text" };
import pipelineConfig from "./templates/pipeline.tmpl" with { type: "text" };
import pullRequestPrompt from "./templates/pull-request.md" with { type: "text" };
import pullRequestConfig from "./templates/pull-request.tmpl" with { type: "text" };
import scheduledPrompt from "./templates/scheduled.md" with { type: "text" };
import scheduledConfig from "./templates/scheduled.tmpl" with { type: "text" };
import selfImprovementPrompt from "./templates/self-improvement.md" with { type: "text" };
import selfImprovementConfig from "./templates/self-improvement.tmpl" with { type: "text" };
import triagePrompt from "./templates/triage.md" with { type: "text" };
import triageConfig from "./templates/triage.tmpl" with { type: "text" };
import untrustedText from "./templates/untrusted-text.md" with { type: "text" };

export const TEMPLATE_NAMES = [
  "scheduled",
  "fix-tests",
  "pull-request",
  "issues",
  "self-improvement",
  "triage",
  "pipeline",
] as const;
export type TemplateName = (typeof TEMPLATE_NAMES)[number];

interface Template {
  /** The one to run first. */
  harness: string;
  config: string;
  prompt: string;
  /** The harness that has the prompt, where that is another. */
  prompted?: string;
}

const TEMPLATES: Record<TemplateName, Template> = {
  scheduled: { harness: "nightly", config: scheduledConfig, prompt: scheduledPrompt },
  "fix-tests": { harness: "fix-tests", config: fixTestsConfig, prompt: fixTestsPrompt },
  "pull-request": { harness: "deps", config: pullRequestConfig, prompt: pullRequestPrompt },
  issues: { harness: "fix", config: issuesConfig, prompt: issuesPrompt },
  "self-improvement": { harness: "self-improvement", config: selfImprovementConfig, prompt: selfImprovementPrompt },
  triage: { harness: "triage", config: triageConfig, prompt: triagePrompt },
  pipeline: { harness: "collect", config: pipelineConfig, prompt: pipelinePrompt, prompted: "summarise" },
};

interface StarterOptions {
  template: TemplateName;
  configPath: string;
  agent: VendorKind;
  toolchain: Toolchain;
  /** The git checkout that the user is in, if any. */
  repository: string | undefined;
}

export interface Starter {
  harness: string;
  toml: string;
  /** Its path is relative to the file that has the job. */
  prompt: { path: string; text: string };
}

export function starter(options: StarterOptions): Starter {
  const { template, configPath, agent, toolchain, repository } = options;
  const { harness, config, prompt, prompted = harness } = TEMPLATES[template];
  // No such program exists, so `doctor` fails the job until the user has named the real one.
  const test = toolchain.check ?? ["your-test-command"];
  // JSON's strings and arrays are TOML's too.
  const list = (words: string[]): string => `[${words.map((word) => JSON.stringify(word)).join(", ")}]`;
  const blanks: Record<string, string> = {
    agent: JSON.stringify(agent),
    workdir: JSON.stringify(repository ? abbreviateHome(repository) : "."),
    check: list(test),
    precondition: list(["sh", "-c", `! ${shellWords(test)}`]),
    setup: toolchain.setup ? `worktree_setup = ${list(toolchain.setup)}` : '# worktree_setup = ["make", "deps"]',
    config: JSON.stringify(configPath),
  };
  return {
    harness,
    toml: fillBlanks(config, blanks),
    prompt: { path: `prompts/${prompted}.md`, text: `${prompt}\n${untrustedText}` },
  };
}
