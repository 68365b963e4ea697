import { expect, test } from "bun:test";
import { ANSWER } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";
import { required } from "./support/prerequisites.ts";

const QUESTION = "what is new in the café?";

/** Per CLI: what it shows once it takes input, and the files that get a first start past its questions. */
const INTERACTIVE = {
  claude: {
    ready: "❯",
    files: (work) => ({
      ".claude.json": JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: ["dummy-key"] },
        projects: { [work]: { hasTrustDialogAccepted: true } },
      }),
    }),
  },
  opencode: { ready: "Ask anything", files: () => ({}) },
};

test.each(Object.keys(INTERACTIVE))(
  "one can talk to a resident %s through attach, and come back to it",
  async (cli) => {
    await using box = await openHarness({ clis: [cli] });
    box.write({
      ...INTERACTIVE[cli].files(box.path("work")),
      [CONFIG]: `[harness.pal]\nharness = "${CLIS[cli].kind}"\nworkdir = "~/work"\nenabled = true\n`,
    });
    await box.serve();
    await box.waitFor("the resident", async () => (await box.json("describe", "pal")).state === "running");

    const tmux = (...args) =>
      box.exec([required("tmux"), "-u", "-S", box.path("viewer.sock"), "-f", "/dev/null", ...args]);
    const shows = (text) =>
      box.waitFor(`"${text}" through attach`, async () => {
        const { stdout } = await tmux("capture-pane", "-p");
        return stdout.includes(text) && stdout;
      });
    await tmux("new-session", "-d", "-x", "100", "-y", "30", "harness attach pal; read _; harness attach pal --ro");
    await shows(INTERACTIVE[cli].ready);
    await tmux("send-keys", "-l", QUESTION);
    await shows(QUESTION);
    await tmux("send-keys", "Enter");
    await shows(ANSWER);
    expect(box.turns[0].user.join("\n")).toContain(QUESTION);

    await tmux("send-keys", "C-]");
    expect(await shows("pal goes on running")).not.toContain(ANSWER);
    await tmux("send-keys", "Enter");
    const again = await shows("read-only");
    expect(again).toContain(QUESTION);
    expect(again).toContain(ANSWER);
  },
  200_000,
);
