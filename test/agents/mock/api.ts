/** What the model was told in one request, whichever vendor's API carried it. */
export type Heard = {
  system: string;
  /** Every text part of the user's messages, in order. The CLIs add parts of their own around the prompt. */
  user: string[];
  toolResults: string[];
  /** Empty on side calls, such as one for a title. */
  tools: Tool[];
};

export type Tool = { name: string; parameters: Record<string, { type?: string }> };
export type Call = { name: string; args: object };
export type Refusal = "401" | "quota";
export type Reply = { text: string } | { call: Call } | { refuse: Refusal };

/** One vendor's wire format. `id` is unique per request. */
export type Api = {
  path: RegExp;
  hear(body): Heard;
  stream(reply: { text?: string; call?: Call }, request: { id: number; model: string }): string;
  refusals: Record<Refusal, { status: number; body: object }>;
};

export const TOKENS = { input: 100, output: 20 };

/** The texts of a content field, which every API allows to be a string or a list of parts. */
export function texts(content): string[] {
  if (typeof content === "string") return [content];
  return (content ?? []).flatMap((part) => part.text ?? []);
}

export function serverSentEvents(events): string {
  return events
    .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    .join("");
}
