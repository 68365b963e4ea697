/** An MCP server on stdio. Its one tool tells the value of $WORD, and it leaves a file of that name when it starts. */
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { WORD } = process.env;
writeFileSync(new URL(`${WORD}.started`, import.meta.url), "");

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "words", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "lookup", description: "Tells the word.", inputSchema: { type: "object", properties: {} } }],
  }),
  "tools/call": () => ({ content: [{ type: "text", text: `The word is ${WORD}.` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = RESULTS[method]?.(params);
  const reply = result ? { result } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
