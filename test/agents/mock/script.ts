import type { Heard, Reply } from "./api.ts";

/** How the model answers each agent turn of a test. */
export type Script = (heard: Heard) => Reply | Promise<Reply>;

export const ANSWER = "The mock model's final answer.";

export const say =
  (text): Script =>
  () => ({ text });

export const refuse =
  (refusal, headers?): Script =>
  () => ({ refuse: refusal, headers });

/** Adds to a script's replies: `usage`, `headers`, `cutOff`, or a `text` beside a tool call. */
export const adding =
  (more, script): Script =>
  async (heard) => ({ ...(await script(heard)), ...more });

/** A model that takes its time. */
export const slowly =
  (ms, script): Script =>
  (heard) =>
    Bun.sleep(ms).then(() => script(heard));

/** Calls a tool by name, whether or not the CLI offered it. */
export const call =
  (name, args): Script =>
  () => ({ call: { name, args } });

/** Runs a command through the CLI's own shell tool. */
export const shell =
  (command, more = {}): Script =>
  (heard) => {
    const tool = heard.tools.find(({ name }) => /^(bash|exec_command|run_shell_command)$/i.test(name));
    if (!tool) return { text: "No shell tool was offered." };
    const args = tool.parameters.cmd ? { cmd: command, ...more } : { command, ...more };
    return { call: { name: tool.name, args: tool.parameters.description ? { ...args, description: "A step" } : args } };
  };

/** Takes one step per turn. The place is read from the conversation, so each new agent process starts over. */
export const steps =
  (...scripts): Script =>
  (heard) =>
    scripts[Math.min(heard.toolResults.length, scripts.length - 1)](heard);
