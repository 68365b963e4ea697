import { expect } from "bun:test";
import { onTerminal } from "../support/dashboard.ts";
import { Repository } from "../support/repository.ts";
import { Pane } from "../support/tmux.ts";
import { job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

/** A run for each shell script, which plays the agent. A reply runs `~/work`, which is the last of them. */
async function night(box, scripts) {
  const repository = new Repository(box);
  repository.git("config", "user.name", "T");
  repository.git("config", "user.email", "t@example.com");
  box.stub("agent", '. "$HOME/work"');
  box.config(job({ command: ["agent"], prompt: "Work.", workdir: repository.path, worktree: true }));
  const runs = [];
  for (const script of scripts) {
    box.write("work", script);
    runs.push(await box.json(["run", "job"]));
  }
  return { repository, runs };
}

async function openReview(box, options) {
  const pane = new Pane(box, [], options);
  await pane.shows(/\d branch(es)? waits?: v reviews/);
  pane.press("v");
  await pane.shows("─ Review");
  return pane;
}

const writes = (file, text) => `echo ${text} >${file}; echo "I wrote ${text}."`;

for (const [columns, rows] of [
  [80, 24],
  [160, 50],
]) {
  onTerminal(`at ${columns}x${rows}, branches are accepted, refused and rejected one after another`, async (box) => {
    const scripts = [writes("same", "first"), writes("same", "second"), `${writes("other", "third")}; exit 1`];
    const { repository, runs } = await night(box, scripts);
    const pane = await openReview(box, { columns, rows });
    expect(await pane.shows("+first")).toMatch(
      /3 waiting[\s\S]*› 1 +job +✓ success +repo +\+1 −0[\s\S]*3 +job +✗ exit/,
    );
    expect(pane.tmux("capture-pane", "-p", "-e")).toContain("\x1b[32m+first");

    pane.press("a");
    await pane.shows("Merge run 1 into main in ~/repo?");
    pane.press("y");
    await pane.shows(/1 +job +accepted[\s\S]*› 2 /);
    expect(repository.git("show", "main:same")).toBe("first");

    await pane.shows("+second");
    pane.press("a", "y");
    expect(await pane.shows(/› 2 +job +! refused/)).toMatch(/✗ run 2 is not accepted:.*conflict/);
    pane.press("x");
    await pane.shows(/2 +job +rejected[\s\S]*› 3 /);
    expect(repository.branches()).toEqual([runs[2].branch, "main"]);

    pane.press("k");
    await pane.shows(/› 2 /);
    expect(pane.screen()).toMatch(new RegExp(`to get it back: git [\\s\\S]*${runs[1].tip.slice(0, 7)}`));
    pane.press("a");
    await pane.shows("already rejected");
    pane.press("q");
    await pane.shows("1 branch waits");
  });

  onTerminal(
    `at ${columns}x${rows}, a diff of 50,000 lines, a binary file and escape sequences are read`,
    async (box) => {
      const attack = String.raw`\033[2J\033]0;owned\007\033[?1049l\r`;
      await night(box, [
        String.raw`seq 50000 >a-long; printf '\0\1' >b.bin; printf '${attack}\t${"漢".repeat(90)}end\n\342\200\250diff is no header here\n' >'c noisy'
printf '${attack}All done.\n'`,
      ]);
      const pane = await openReview(box, { columns, rows });
      expect(await pane.shows(/─ a-long ─+ \+50000 −0/)).toContain(" All done.");
      pane.press("]", "Space");
      await pane.shows(/a-long ─+ file 1\/3.*\n.* \+[1-9]\d\n/);
      pane.press("]");
      await pane.shows(/file 2\/3[\s\S]*─ b.bin ─+ binary[\s\S]*Binary files/);
      pane.press("K");
      await pane.shows(/file 1\/3.*\n.* \+50000\n/);
      pane.press("Tab", "Tab");
      const screen = await pane.shows(/file 3\/3.*\n.*─ c noisy ─/);
      expect(screen).toMatch(/\+␛\[2J␛\]0;owned␇␛\[\?1049l␍ +漢+\n.* ↪漢+[\s\S]*end\n/);
      expect(screen).toContain("diff is no header here");
      expect(screen.match(/漢/g)).toHaveLength(90);
      expect(pane.tmux("display-message", "-p", "#{alternate_on} #{pane_title}")).toMatch(/^1 (?!owned)/);

      pane.press("Enter", "g");
      expect(await pane.shows(/^─ job · run 1 ─+ 1–/)).not.toContain("Review");
      pane.resize(8, 3);
      pane.press("q", "r");
      pane.resize(columns, rows);
      await pane.shows(/─ Review[\s\S]*─ Reply to run 1/);
    },
  );
}

onTerminal(
  "a reply is typed in place, survives a refusal, shows as running and outlives the dashboard",
  async (box) => {
    const { repository, runs } = await night(box, [writes("file", "first")]);
    box.write("work", `echo thinking; until [ -e "$HOME/go" ]; do sleep 0.1; done; ${writes("file", "second")}`);
    const config = box.read(box.configPath);
    const pane = await openReview(box);
    box.config(config.replace("worktree = true", ""));
    pane.type("r--again, a $(bit)\nbetter\r");
    await pane.shows(/! refused[\s\S]*no longer has a worktree/);

    box.config(config);
    pane.press("r");
    await pane.shows(/Reply to run 1 ─+\n --again, a \$\(bit\)\n better/);
    pane.press("Enter");
    await pane.shows(/› 1 +job +▸ running[\s\S]*running as run 2[\s\S]*thinking/);
    pane.press("x");
    await pane.shows("a reply is under way");
    const pid = pane.tmux("display-message", "-p", "#{pane_pid}").trim();
    pane.close();
    await until("the dashboard has gone", () => !isAlive(pid));

    const again = await openReview(box);
    await again.shows(/› 1 +job +▸ running/);
    box.write("go", "");
    expect(await again.shows(/› 2 +job +✓ success[\s\S]*reply to run 1[\s\S]*\+second/)).toContain("1 waiting");
    const { argv, stdin } = box.calls("agent")[1];
    expect(argv.join() + stdin).toContain("--again, a $(bit)\nbetter");
    expect(repository.git("show", `${runs[0].branch}:file`)).toBe("second");
  },
);

onTerminal("the screen answers while git hangs, and quitting waits for a decision that has been made", async (box) => {
  const { repository } = await night(box, [writes("one", "first"), writes("two", "second")]);
  box.script("git", `until [ -e "$HOME/go" ]; do sleep 0.1; done; exec "$HOME/.tools/git" "$@"`);
  const pane = await openReview(box);
  await pane.shows(/I wrote first[\s\S]*Reading the diff/);
  pane.press("a", "y", "j");
  await pane.shows(/1 +job +… accepting[\s\S]*I wrote second/);
  pane.press("C-c");
  await until("the dashboard has left the screen", () => !pane.screen().includes("Review"));
  box.write("go", "");
  await box.untilRun("job", ({ review }) => review === "accepted");
  expect(repository.git("show", "main:one")).toBe("first");
});

onTerminal("a conflict is named, and X rejects with a reason", async (box) => {
  const { repository } = await night(box, [writes("same", "first")]);
  box.write("repo/same", "mine\n");
  repository.git("add", "same");
  repository.git("commit", "-qm", "mine", "same");
  const pane = await openReview(box);
  await pane.shows(/! conflicts[\s\S]*It conflicts in same\./);

  pane.press("X");
  await pane.shows("Why you reject run 1");
  pane.press("n", "o", "Enter");

  await pane.shows(/1 +job +rejected/);
  expect(await box.json(["runs"])).toMatchObject([{ review: "rejected", rejection: "no" }]);
});
