import { UserError } from "../text/errors.ts";

export type Stream = "stdout" | "stderr";

/** A piece of a step's output, or a line of news about the step. */
export type Frame = { stream: Stream | "side"; bytes: Buffer } | { report: string };

const LONGEST_HEADER = 100;

/** Reads what `follow` in scripts/steps.sh prints. Output is passed on as it comes, so a broken connection loses none. */
export async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let rest: Buffer = Buffer.alloc(0);
  let body = { stream: "stdout" as Stream | "side", left: 0 };
  for await (const chunk of chunks) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (rest.length > 0) {
      if (body.left > 0) {
        const bytes = rest.subarray(0, body.left);
        rest = rest.subarray(bytes.length);
        body.left -= bytes.length;
        yield { stream: body.stream, bytes };
        continue;
      }
      const end = rest.indexOf("\n");
      if (end < 0 && rest.length <= LONGEST_HEADER) break;
      const line = rest.toString("latin1", 0, Math.max(end, 0));
      rest = rest.subarray(end + 1);
      const [, stream, size] = /^(stdout|stderr|side) (\d+)$/.exec(line) ?? [];
      if (stream) body = { stream: stream as Stream, left: Number(size) };
      else if (/^(running|ending|(exit|overdue)( \d+ -?\d+)?)$/.test(line)) yield { report: line };
      else throw new UserError("something in the Pod has changed its log files");
    }
  }
}
