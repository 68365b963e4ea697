/** `sandbox` in a template whose agent has `auto_accept`: on where it works, and otherwise a comment to take up later. */
export function sandboxLines(works: boolean, domains: string[]): string {
  const line = `sandbox = { domains = [${domains.map((host) => JSON.stringify(host)).join(", ")}] }`;
  return works
    ? `# Keeps the agent to its worktree, and off the network but for its own hosts and these. Add any other that it needs.\n${line}`
    : `# Without this, the agent may run any command as you. \`harness doctor\` says what it needs on this machine.\n# ${line}`;
}
