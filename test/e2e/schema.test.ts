import { expect } from "bun:test";
import Ajv from "ajv";
import { scenario } from "../support/sandbox.ts";

const JOB = '[harness.job]\nharness = "codex"\nprompt = "go"\n';

const SOUND = [
  `${JOB}check = "make && make test"\nprecondition = ["true"]`,
  `${JOB}schedule = "@daily"\ntimeout = "1h30m"\nretry_delay = 5\nenv = { A = "b" }\nenv_file = ["a.env"]`,
  `${JOB}[harness.job.loop]\nverify = { model = "m" }\norchestrate = false\n[budget.prices.m]\ninput_per_mtok = 1\noutput_per_mtok = 2`,
  '[bare]\nharness = "generic"\nbackend = "tmux"\n[server]\nlisten = ":22"\n[daemon]\notel_endpoint = "x"',
  `${JOB}extends = "p"\nstall_action = "x"\n[preset.p]\nstale_after = "1w"\n[channel.c]\n[notify]\ncommand = ["x"]\nevents = ["parked"]`,
  '[preset]\nharness = "generic"\n[webhook]\nharness = "generic"\n[runner]\nharness = "generic"',
];
const UNSOUND = [
  `${JOB}check = " "`,
  `${JOB}check = []`,
  `${JOB}command = "make"`,
  `${JOB}shedule = "@daily"`,
  `${JOB}timeout = "soon"`,
  `${JOB}on_overlap = "never"`,
  `${JOB}[harness.job.loop]\nverify = { modle = "m" }`,
  `${JOB}[preset.p]\nmodle = "m"`,
  `${JOB}pre_run = ["x"]`,
  `${JOB}[notifi]\nurl = "http://localhost"`,
];

scenario("the schema takes the keys and values that a load takes, and no others", async (box) => {
  const schema = JSON.parse((await box.run(["schema"])).stdout);
  const accepts = new Ajv({ allowUnionTypes: true }).compile(schema);

  for (const text of [...SOUND, ...UNSOUND]) {
    box.config(text);
    const { ok } = await box.json(["validate"]);
    const sound = SOUND.includes(text);
    expect({ text, load: ok, schema: accepts(Bun.TOML.parse(text)) }).toEqual({ text, load: sound, schema: sound });
  }
  expect(schema.definitions.harness.properties.timeout).toMatchObject({
    default: "1h",
    description: expect.any(String),
  });
});
