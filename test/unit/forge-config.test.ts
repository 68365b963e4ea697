import { expect, test } from "bun:test";
import { loadMain } from "../../src/config/read/load.ts";
import { parseAddress } from "../../src/forge/address.ts";

const config = "/absent/harness.toml";
const load = (text) => loadMain({ config, isDefault: false, isExplicit: true }, new Map([[config, text]]));
const job = (keys) => `[harness.job]\nharness = "claude-code"\nprompt = "Work."\nworkdir = "/usr"\n${keys}`;

test.each([
  [
    'issues = "agent"',
    { pullRequest: true, maxRunsPerDay: 30, defaultReserve: 20, pauseAfter: 0, maxUnreviewed: null },
  ],
  ['issues = "agent"\nmax_runs_per_day = 5\npause_after = 2', { maxRunsPerDay: 5, pauseAfter: 2 }],
  [
    'pull_request = true\nschedule = "@daily"',
    { maxUnreviewed: 1, maxRunsPerDay: null, worktree: { base: "origin/HEAD" } },
  ],
  ["pull_request = true\nmax_parallel = 2", { maxUnreviewed: null, guarded: true }],
])("%j has its defaults", (keys, expected) => {
  expect(load(job(keys)).harnesses).toMatchObject([{ error: null, ...expected }]);
});

test.each([
  [job('issues = "a,b"'), /one label/],
  [job('issues = "agent"\npull_request = false'), /always opens pull requests/],
  [job("pull_request = true\nworktree = false"), /needs a worktree/],
  ['[forge."git.example.org"]\npoll = "1m"', /needs kind/],
  ['[forge."github.com"]\npoll = "0"', /too short/],
  ['[forge.git.example.org]\nkind = "gitea"', /not the table of a forge's host/],
  ['[forge]\nharness = "claude-code"', /not the table of a forge's host/],
])("%j is an error", (text, message) => {
  expect(load(text).problems).toContainEqual(
    expect.objectContaining({ severity: "error", message: expect.stringMatching(message) }),
  );
});

test.each([
  ["https://github.com/o/r.git", "https://github.com"],
  ["https://user:secret@GitHub.com/o/r/", "https://github.com"],
  ["git@github.com:o/r.git", "https://github.com"],
  ["ssh://git@ssh.github.com:443/o/r", "https://github.com"],
  ["https://git.example.org:3000/sub/o/r.git", "https://git.example.org:3000/sub"],
  ["ssh://git@git.example.org:2222/o/r.git", "https://git.example.org:3000"],
  ["https://git.example.org/o/r.git", undefined],
  ["https://github.com.example.net/o/r.git", undefined],
  ["/srv/o/r.git", undefined],
])("the remote %s is on %s", (url, root) => {
  const address = parseAddress(load('[forge."git.example.org:3000"]\nkind = "gitea"').settings.forges, url);

  expect([address?.root, address?.repository]).toEqual([root, root && "o/r"]);
});
