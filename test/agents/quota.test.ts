/** The real claude and codex on subscriptions whose week is nearly used. */
import { expect, test } from "bun:test";
import { DAY, HOUR, SECOND } from "../../src/text/duration.ts";
import { rfc3339 } from "../../src/text/time.ts";
import { passTime } from "../support/store.ts";
import { harnesses } from "../support/toml.ts";
import { ANSWER, adding, say } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";
import { SUBSCRIPTIONS } from "./support/subscriptions.ts";

const secondsAfter = (ms) => Math.round((Date.now() + ms) / SECOND);
const [SOON, RESET] = [secondsAfter(3 * HOUR), secondsAfter(3 * DAY)];

const HEADERS = {
  claude: (week) => ({
    "anthropic-ratelimit-unified-status": "allowed",
    "anthropic-ratelimit-unified-5h-utilization": "0.12",
    "anthropic-ratelimit-unified-5h-reset": `${SOON}`,
    "anthropic-ratelimit-unified-7d-utilization": `${week / 100}`,
    "anthropic-ratelimit-unified-7d-reset": `${RESET}`,
  }),
  codex: (week) => ({
    "x-codex-primary-used-percent": "12",
    "x-codex-primary-window-minutes": "300",
    "x-codex-primary-reset-at": `${SOON}`,
    "x-codex-secondary-used-percent": `${week}`,
    "x-codex-secondary-window-minutes": "10080",
    "x-codex-secondary-reset-at": `${RESET}`,
  }),
};

const agentOf = (cli) => ({ harness: CLIS[cli].kind, model: SUBSCRIPTIONS[cli].model });

/** `weeks` has the percentage that each CLI has used. The first is the job's agent, and any other its fallback. */
async function open(weeks, keys) {
  const clis = Object.keys(weeks);
  const script = (heard) => {
    const cli = clis.find((each) => SUBSCRIPTIONS[each].model === heard.model);
    return adding({ headers: HEADERS[cli](weeks[cli]) }, say(ANSWER))(heard);
  };
  const box = await openHarness({ clis, loginEndsAt: Date.now() + 8 * HOUR, script });
  const [agent, fallback] = clis.map(agentOf);
  const job = { ...agent, fallback, prompt: "Work.", workdir: "~/work", auto_accept: true, quota_reserve: 20, ...keys };
  box.write({ [CONFIG]: harnesses({ job }) });
  // One account stands for both vendors, and knows only the token that it issued last.
  const decide = box.account.decide.bind(box.account);
  box.account.decide = (visit) => decide({ ...visit, bearer: box.account.access });
  return box;
}

/** A task that is set for later is not run by hand. `trigger` fails until serve is up. */
const queueNext = (box) =>
  box.waitFor("serve", async () => (await box.harness("trigger", "job", "--at", "in 1s")).code === 0);
const untilEnded = (box, id) =>
  box.waitFor(`the end of run ${id}`, async () =>
    (await box.json("runs")).find((run) => run.id === id && run.ended_at),
  );

test.each([
  ["claude", false],
  ["claude", true],
  ["codex", false],
  ["codex", true],
])(
  "at 85%% of %s's week the next task waits, says until when, and starts at the reset (confined: %p)",
  async (cli, sandbox) => {
    await using box = await open({ [cli]: 85 }, { sandbox });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
    expect((await box.json("digest")).quota).toEqual([
      {
        agent: CLIS[cli].kind,
        read_at: expect.any(String),
        windows: [
          { name: "five_hours", used_percent: 12, resets_at: rfc3339(SOON * SECOND) },
          { name: "week", used_percent: 85, resets_at: rfc3339(RESET * SECOND) },
        ],
      },
    ]);
    await box.serve();
    await queueNext(box);
    await box.waitFor("serve to keep it back", async () => (await box.json("runs"))[0].message?.includes("week"));
    const [{ why }] = await box.json("tasks");
    expect(why).toMatch(new RegExp(`^${cli}'s week is 85% used, until \\w{3} \\d\\d:\\d\\d$`));
    expect(box.turns).toHaveLength(1);

    const left = RESET - secondsAfter(3 * SECOND);
    passTime({ state: box.path(".local/state/harness") }, `${left}s`);
    const run = await untilEnded(box, 2);
    expect(run.outcome).toBe("success");
    expect(Date.parse(run.started_at)).toBeGreaterThanOrEqual((RESET - left) * SECOND);
  },
);

test.each([
  ["claude", "codex"],
  ["codex", "claude"],
])("at 85%% of %s's week, %s takes the next task, and a run by hand stays with the first", async (first, second) => {
  await using box = await open({ [first]: 85, [second]: 40 }, { sandbox: true });
  await box.json("run", "job");
  await box.serve();

  await queueNext(box);

  expect(await untilEnded(box, 2)).toMatchObject({ outcome: "success", agent: CLIS[second].kind });
  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", agent: CLIS[first].kind });
  const { stdout } = await box.harness("spend");
  expect(stdout).toContain(`${first}: 85% of the week`);
  expect(stdout).toContain(`${second}: 40% of the week`);
});

test.each([false, true])("codex's continued session gives its newest reading (confined: %p)", async (sandbox) => {
  const weeks = { codex: 30 };
  await using box = await open(weeks, { sandbox });
  await box.json("run", "job");
  weeks.codex = 60;

  expect(await box.json("reply", "1", "Once more.")).toMatchObject({ outcome: "success" });

  expect((await box.json("digest")).quota).toMatchObject([{ windows: [{}, { name: "week", used_percent: 60 }] }]);
});

test.each(["claude", "codex"])("with no config, an added task waits at 85%% of %s's week", async (cli) => {
  await using box = await open({ [cli]: 85 }, {});
  box.write({ [CONFIG]: "" });
  await box.exec([
    "sh",
    "-ec",
    "cd ~/work; git init -q; git -c user.name=U -c user.email=u@example.com commit -qm Start --allow-empty",
  ]);
  const add = (...args) =>
    box.exec([
      "sh",
      "-ec",
      'cd ~/work; harness add "$@"',
      "sh",
      "--agent",
      cli,
      "--model",
      agentOf(cli).model,
      ...args,
    ]);
  expect(await add("First", "--now")).toMatchObject({ code: 0 });
  await add("Next");
  await box.serve();

  await box.waitFor("serve to keep it back", async () =>
    (await box.json("runs"))[0].message?.includes("85% used, until"),
  );
  passTime({ state: box.path(".local/state/harness") }, "3d");

  expect(await untilEnded(box, 2)).toMatchObject({ outcome: "success" });
});
