import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { readEventFile, writeEventFile } from "../../src/run/event-file.ts";

const folder = mkdtempSync(join(tmpdir(), "harness-event-"));
const path = join(folder, "event.json");
afterAll(() => rmSync(folder, { recursive: true }));

function read(text) {
  writeFileSync(path, text);
  const { event, payload } = readEventFile(path, 1000);
  return { ...event, payload: Buffer.from(payload).toString() };
}

test("an event and its payload come back as they were written, byte for byte", () => {
  const event = {
    kind: "webhook",
    source: "webhook.ci",
    id: "7",
    receivedAt: 1500,
    path: "/a b",
    forge: { number: "12" },
  };
  const text = fc
    .array(fc.constantFrom("\uFEFF", "\r\n", "\0", "é", "\\", '"'))
    .map((all) => Buffer.from(all.join("")));
  const property = fc.property(fc.oneof(fc.uint8Array(), text), (payload) => {
    writeEventFile(path, event, payload);

    expect(readEventFile(path)).toEqual({ event, payload: Buffer.from(payload) });
  });
  fc.assert(property, { seed: 1 });
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test.each([
  ["{}", { kind: "webhook", source: "webhook", id: "replay", receivedAt: 1000, payload: "" }],
  ['\uFEFF{\r\n"source": "after.collect", "id": 3}', { kind: "after", id: "3" }],
  ['{"path": "/in/a.csv", "payload_base64": "aG\\nk="}', { kind: "watch", path: "/in/a.csv", payload: "hi" }],
  ['{"number": 12, "sha": null, "payload": {"a": [1]}}', { forge: { number: "12" }, payload: '{"a":[1]}' }],
])("%j, written by hand, is an event", (text, expected) => {
  expect(read(text)).toMatchObject(expected);
});

test.each(['{"id":1234567890123456789,"all":[1.10,1e999,-0]}', "1234567890123456789"])(
  "the numbers of the payload %s keep every digit, in a sender's body too",
  (payload) => {
    expect(read(`{"payload": ${payload}}`).payload).toBe(payload);

    writeEventFile(path, { kind: "webhook", source: "webhook.ci", id: "7", receivedAt: 0 }, Buffer.from(payload));
    expect(readEventFile(path).payload.toString()).toBe(payload);
  },
);

test.each([
  ["", "is not JSON"],
  ["[]", "is not a JSON object"],
  ['{"action": "opened", "issue": {}}', '"issue" is not a key of an event. What a sender sent goes under "payload".'],
  ['{"paylod": ""}', 'Did you mean "payload"?'],
  ['{"source": "ci"}', 'Set "kind" to one of webhook, after, watch, at'],
  ['{"received_at": "12"}', '"received_at" must be a time'],
  ['{"repo": {}}', '"repo" must be a string'],
  ['{"action": "$(reboot)"}', '"action" does not have the shape'],
  ['{"payload_base64": "no!"}', "is not base64"],
  ['{"payload": "a", "payload_base64": "YQ=="}', "Keep one"],
  [Buffer.from("{}", "utf16le"), "is not UTF-8"],
])("%j is refused, with the file and the cause", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
  expect(() => read(text)).toThrow(path);
});
