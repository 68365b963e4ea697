/** github.com and GitHub Enterprise. */

import type { Api } from "./api.ts";
import { ForgeFault, ifRefused } from "./fault.ts";
import {
  type Adapter,
  type Check,
  fromStatus,
  type RawComment,
  type Remark,
  toLabelling,
  toRemark,
  type User,
} from "./state.ts";

type Event = { id: number; event: string; actor: User; label?: { name: string }; created_at: string };
type Review = Omit<RawComment, "created_at"> & { state: string; submitted_at: string };
type Inline = RawComment & { pull_request_review_id: number; path: string; line?: number | null; diff_hunk: string };
type Status = { id: number; state: string; context: string; description: string | null };
type Edited = { data?: { repository?: { issue?: { lastEditedAt: string | null } } } };

interface CheckRun {
  id: number;
  name: string;
  status: string;
  conclusion: string | null;
  output: Record<"title" | "summary" | "text", string | null>;
  app: { slug?: string } | null;
}

const LAST_EDIT =
  "query($owner:String!,$name:String!,$number:Int!){repository(owner:$owner,name:$name){issue(number:$number){lastEditedAt}}}";

/** A job's log has a time on each line, and goes on with clearing up after the step that failed. */
function upToFailure(log: string): string {
  const lines = log.split("\n").map((line) => line.replace(/^\S+T\S+Z /, ""));
  return lines.slice(0, lines.findLastIndex((line) => line.startsWith("##[error]")) + 1 || undefined).join("\n");
}

/** `graphql` is the path of that API. */
export function github(api: Api, repository: string, graphql: string): Adapter {
  const repo = `/repos/${repository}`;
  const events = (issue: number): Promise<Event[]> => api.list(`${repo}/issues/${issue}/events`);
  const fromRun = ({ id, name, status, conclusion, output, app }: CheckRun): Check => ({
    name,
    state:
      status !== "completed" ? "pending" : ["failure", "timed_out"].includes(conclusion ?? "") ? "failed" : "ended",
    detail: [output.title, output.summary, output.text].filter(Boolean).join("\n"),
    log:
      app?.slug === "github-actions" ? () => api.text(`${repo}/actions/jobs/${id}/logs`).then(upToFailure) : undefined,
  });

  return {
    queries: { issues: "sort=created&direction=asc", lastClosed: "sort=updated&direction=desc" },

    labels: async () => (await api.list<{ id: number; name: string }>(`${repo}/labels`)).map(({ name }) => name),

    labellings: async (issue) =>
      (await events(issue)).flatMap(({ id, event, actor, label, created_at }) =>
        event === "labeled" && label ? toLabelling(id, label.name, actor, created_at) : [],
      ),

    async wasEdited({ number }, time) {
      const [owner, name] = repository.split("/");
      const { data } = await api.call<Edited>("POST", graphql, {
        query: LAST_EDIT,
        variables: { owner, name, number },
      });
      const issue = data?.repository?.issue;
      if (!issue) throw new ForgeFault(`GitHub did not say when issue ${number} was last edited`);
      const renamings = (await events(number)).flatMap((each) => (each.event === "renamed" ? each.created_at : []));
      return [issue.lastEditedAt, ...renamings].some((edit) => edit !== null && Date.parse(edit) >= time);
    },

    async canWrite(user) {
      const path = `${repo}/collaborators/${encodeURIComponent(user)}/permission`;
      const found = await api.get<{ permission: string }>(path).catch(ifRefused([404], null));
      return ["admin", "write"].includes(found?.permission ?? "");
    },

    async reviews(pull) {
      const all = await api.list<Review>(`${repo}/pulls/${pull}/reviews`);
      // The token's own user is shown the review that they are still writing.
      const reviews = all.filter(({ state }) => state !== "PENDING" && state !== "DISMISSED");
      const inline = reviews.length > 0 ? await api.list<Inline>(`${repo}/pulls/${pull}/comments`) : [];
      return reviews.flatMap((review): Remark[] => [
        toRemark(review.state === "CHANGES_REQUESTED" ? "changes" : "review", {
          ...review,
          created_at: review.submitted_at,
        }),
        ...inline
          .filter((each) => each.pull_request_review_id === review.id)
          .map((each) => ({
            ...toRemark("inline", each),
            review: review.id,
            place: [each.path, each.line ?? []].flat().join(":"),
            hunk: each.diff_hunk,
          })),
      ]);
    },

    async checks(ref) {
      const commit = `${repo}/commits/${encodeURIComponent(ref)}`;
      const statuses = await api.list<Status>(`${commit}/status`, { field: "statuses" });
      const runs = await api.list<CheckRun>(`${commit}/check-runs`, { field: "check_runs" });
      return [...statuses.map((status) => fromStatus(status.state, status)), ...runs.map(fromRun)];
    },

    async merge({ number, head }) {
      const allows = await api.get<{ allow_merge_commit?: boolean; allow_squash_merge?: boolean }>(repo);
      const method = allows.allow_merge_commit !== false ? "merge" : allows.allow_squash_merge ? "squash" : "rebase";
      return api.call("PUT", `${repo}/pulls/${number}/merge`, { sha: head, merge_method: method });
    },
  };
}
