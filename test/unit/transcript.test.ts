import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { ADAPTERS } from "../../src/agents/kinds.ts";
import { judgeAgent } from "../../src/run/step/judge.ts";
import { emptyTally } from "../../src/run/step/tally.ts";
import { Transcript } from "../../src/run/step/transcript.ts";
import expected from "../fixtures/streams/expected.json";
import { streamFixture } from "../support/sandbox.ts";

// crush has no stream, and a CLI that cannot start prints none.
const NAMES = Object.keys(expected).filter((name) => !/^crush|^codex-dead/.test(name));
const STREAMS = NAMES.map((name) => ({
  name,
  adapter: ADAPTERS[name.startsWith("claude") ? "claude-code" : name.split("-")[0]],
  lines: readFileSync(streamFixture(name), "utf8").trim().split("\n"),
}));

const stored = (tally) => JSON.parse(JSON.stringify(tally));

function read(adapter, lines, tally = emptyTally()) {
  new Transcript(tally, { adapter, mask: (text) => text, now: () => 0 }).stdout(`${lines.join("\n")}\n`);
  return tally;
}

test("a watcher that takes over from the journal at any line ends with the same tally", () => {
  for (const { adapter, lines } of STREAMS) {
    const handedOver = lines.reduce((tally, line) => stored(read(adapter, [line], tally)), emptyTally());

    expect(handedOver).toEqual(stored(read(adapter, lines)));
  }
});

test("a stream that stops before its answer is never a success, even with exit status 0", () => {
  for (const { name, adapter, lines } of STREAMS) {
    const { answer = "MOCK_FINAL_ANSWER", outcome } = expected[name];
    const answerAt = outcome === "success" ? lines.findIndex((line) => line.includes(`"${answer}"`)) : -1;
    for (let length = 1; length <= answerAt; length++) {
      const tally = read(adapter, lines.slice(0, length));
      if (tally.structured) expect(judgeAgent(adapter, tally, 0, false).outcome, `${name}:${length}`).toBe("failed");
    }
  }
});

test("a value of any type in any place neither throws nor spoils the counts", () => {
  const junk = fc.constantFrom(null, -1, 0.5, "", "__proto__", true, [], [null], [1], {}, { type: null });
  fc.assert(
    fc.property(
      fc.constantFrom(...STREAMS),
      fc.integer({ min: 2, max: 40 }),
      junk,
      ({ adapter, lines }, every, value) => {
        let count = 0;
        const spoil = (line) =>
          JSON.stringify(JSON.parse(line, (key, old) => (key && ++count % every === 0 ? value : old)));

        const { tokens, reportedUsd } = read(adapter, lines.map(spoil));

        for (const figure of [...Object.values(tokens ?? {}), reportedUsd ?? 0]) expect(figure).toBeWithin(0, Infinity);
      },
    ),
    { seed: 1, numRuns: 1500 },
  );
});

const WORD = { choices: [{ delta: { content: "word " } }] };
const endsFor = (finish_reason) => ({ choices: [{ delta: {}, finish_reason }] });
const OF_RESPONSES = { response: { status: "completed", output: [{ content: [{ text: "word" }] }] } };

test.each([
  ["a whole answer", [WORD, endsFor("stop")], null],
  ["a whole answer of the Responses API", [{ response: { status: "in_progress" } }, OF_RESPONSES], null],
  ["a cut-off title with no usage", [...Array(40).fill(WORD), endsFor("length")], null],
  ["a cut-off answer with no usage", [...Array(1000).fill(WORD), endsFor("length")], "truncated"],
  ["an error that it has retried", [WORD, { error: { type: "overloaded_error" } }], null],
  ["a stream that breaks off", [WORD], "agent_error"],
])("crush's log of %s is judged rightly", (_, chunks, reason) => {
  const transcript = new Transcript(emptyTally(), { adapter: ADAPTERS.crush, mask: (text) => text, now: () => 0 });
  const body = chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");

  transcript.stdout("word\n");
  transcript.side([JSON.stringify({ msg: "HTTP Response", body })]);

  expect(judgeAgent(ADAPTERS.crush, transcript.tally, 0, false).reason).toBe(reason);
});

test("of claude's servers that are still starting, only those of mcp_config are dead", () => {
  const mcp_servers = ["dynamic", "user"].map((source) => ({ name: source, status: "pending", source }));

  const events = ADAPTERS["claude-code"].read({ type: "system", subtype: "init", mcp_servers }, {});

  expect(events.filter(({ type }) => type === "dead server")).toEqual([{ type: "dead server", name: "dynamic" }]);
});
