/** An MCP server whose one tool tells a word. Run directly, it tells $WORD on stdio, and leaves a file of that name. */
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

/** The reply to one message, unless that is a notification. */
export function replyTo({ id, method, params }, word) {
  if (id === undefined) return undefined;
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "words", version: "1" },
    },
    "tools/list": {
      tools: [{ name: "lookup", description: "Tells the word.", inputSchema: { type: "object", properties: {} } }],
    },
    "tools/call": { content: [{ type: "text", text: `The word is ${word}.` }] },
  }[method];
  return { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No such method" } }) };
}

if (import.meta.main) {
  const { WORD } = process.env;
  writeFileSync(new URL(`${WORD}.started`, import.meta.url), "");
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = replyTo(JSON.parse(line), WORD);
    if (reply) console.log(JSON.stringify(reply));
  }
}
