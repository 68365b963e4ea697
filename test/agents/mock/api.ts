/** What the model was told in one request, whichever vendor's API carried it. */
export type Heard = {
  model: string;
  system: string;
  /** Every text part of the user's messages, in order. The CLIs add parts of their own around the prompt. */
  user: string[];
  toolResults: string[];
  /** Empty on side calls, such as one for a title. */
  tools: Tool[];
};

export type Tool = { name: string; parameters: Record<string, { type?: string }> };
export type Call = { name: string; args: object; namespace?: string };

/** As a bill would list them: `input` is neither read from the cache nor written to it, and `output` is not thinking. */
export type Usage = { input: number; cached: number; cacheWrite: number; output: number; thinking: number };
export const TOKENS: Usage = { input: 100, cached: 0, cacheWrite: 0, output: 20, thinking: 0 };

export type Answer = {
  text?: string;
  call?: Call;
  usage?: Partial<Usage>;
  /** It has met the model's output limit. */
  cutOff?: boolean;
  /** The vendor's content filter has stopped it. */
  filtered?: boolean;
  /** It ends for this reason, whatever the API. */
  reason?: string;
  /** Its stream ends before it says why, as when a gateway gives up. */
  dropped?: boolean;
};

/** `quota` is spent for good, and `rate` for a while. `context` is a conversation too long for the model. */
export type Refusal = "401" | "402" | "quota" | "rate" | "context" | "400";
export type Failure = { status: number; body: object };

export type Reply = (Answer | { refuse: Refusal | Failure }) & { headers?: Record<string, string> };

/** One vendor's wire format. `id` is unique per request. */
export type Api = {
  path: RegExp;
  hear(body): Omit<Heard, "model">;
  stream(answer: Answer & { usage: Usage }, request: { id: number; model: string }): string;
  /** A function, where the body itself says in how many seconds to try again. */
  refusals: Record<Refusal, Failure | ((seconds: string) => Failure)>;
};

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
