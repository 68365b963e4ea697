import { expect, test } from "bun:test";
import { loader } from "../support/config.ts";

const { box, loadClean, expectOnly } = loader();
const server = (listen, more = "") => `[server]\nmetrics_listen = "${listen}"\n${more}\n`;
const tokenIn = (name, text) => `metrics_token_file = "${box.write(name, text)}"`;

test("metrics listen nowhere unless asked, and then a token file is not even read", () => {
  for (const toml of ["", server("off"), server("off", 'metrics_token_file = "gone"')])
    expect(loadClean(toml).settings.metrics.listen).toBeNull();
});

test("a token is read without the space around it, and its file is watched", () => {
  const { settings, sources } = loadClean(server(":9464", tokenIn("token", "\ufeffsecret\r\n")));
  expect(settings.metrics).toMatchObject({ listen: { host: "0.0.0.0", port: 9464 }, token: "secret" });
  expect(sources).toContain(box.path("token"));
});

test.each([
  ["anybody who can reach", server(":9464")],
  ["no effect without metrics_listen", `[server]\n${tokenIn("unused", "secret")}`],
])("a warning: %s", (words, toml) => {
  expectOnly("warning", toml, words);
});

test.each([
  ['or "off"', server("9464")],
  ["does not exist", server(":9464", 'metrics_token_file = "gone"')],
  ["metrics_token_file", server(":9464", "metrics_token_file = 1")],
  ["is empty", server(":9464", tokenIn("empty", "\n"))],
  ["more than one word", server(":9464", tokenIn("two", "Bearer secret"))],
  ["its own port", server("127.0.0.1:9464", 'webhook_listen = "127.0.0.1:9464"')],
])("an error, which opens no port: %s", (words, toml) => {
  expect(expectOnly("error", toml, words).settings.metrics.listen).toBeNull();
});
