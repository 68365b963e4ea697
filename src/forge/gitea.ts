/** Gitea and Forgejo. */

import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import type { Api } from "./api.ts";
import { ifRefused } from "./fault.ts";
import { type Adapter, fromStatus, isSame, type RawComment, type Remark, toLabelling, toRemark } from "./state.ts";

type Event = RawComment & { type: string; label: { name: string } | null };
type Review = Omit<RawComment, "created_at"> & {
  state: string;
  dismissed: boolean;
  comments_count: number;
  submitted_at: string;
};
type Inline = RawComment & { path: string; position: number; original_position: number; diff_hunk: string };
type Status = { id: number; status: string; context: string; description: string };
type Label = { id: number; name: string };

const MERGE_TRIES = 10;

export function gitea(api: Api, repository: string): Adapter {
  const repo = `/repos/${repository}`;
  return {
    queries: { issues: "type=issues", lastClosed: "sort=recentupdate" },

    async labels() {
      const shared = await api.list<Label>(`/orgs/${repository.split("/")[0]}/labels`).catch(ifRefused([403, 404], []));
      return [...(await api.list<Label>(`${repo}/labels`)), ...shared].map(({ name }) => name);
    },

    labellings: async (issue) =>
      (await api.list<Event>(`${repo}/issues/${issue}/timeline`)).flatMap(
        ({ id, type, body, user, label, created_at }) =>
          // The body is empty for a label that was removed.
          type === "label" && body && label ? toLabelling(id, label.name, user, created_at) : [],
      ),

    // An edit of the body leaves no trace but the time of the last update, which a comment moves too.
    wasEdited: async ({ updatedAt }, time) => updatedAt > time,

    async canWrite(user) {
      const path = `${repo}/collaborators/${encodeURIComponent(user)}/permission`;
      const found = await api.get<{ permission: string }>(path).catch(ifRefused([403, 404], null));
      if (found) return ["owner", "admin", "write"].includes(found.permission);
      // Only an admin may ask about others. Those who can be assigned are those who can write.
      return (await api.get<{ login: string }[]>(`${repo}/assignees`)).some(({ login }) => isSame(login, user));
    },

    async reviews(pull) {
      const remarks: Remark[] = [];
      for (const review of await api.list<Review>(`${repo}/pulls/${pull}/reviews`)) {
        const { id, state, dismissed, comments_count, submitted_at } = review;
        if (state === "PENDING" || state === "REQUEST_REVIEW" || dismissed) continue;
        remarks.push(
          toRemark(state === "REQUEST_CHANGES" ? "changes" : "review", { ...review, created_at: submitted_at }),
        );
        const inline =
          comments_count > 0 ? await api.get<Inline[]>(`${repo}/pulls/${pull}/reviews/${id}/comments`) : [];
        for (const each of inline) {
          const place = `${each.path}:${each.position || each.original_position}`;
          remarks.push({ ...toRemark("inline", each), review: id, place, hunk: each.diff_hunk });
        }
      }
      return remarks;
    },

    async checks(ref) {
      const statuses = await api.list<Status>(`${repo}/commits/${encodeURIComponent(ref)}/status`, {
        field: "statuses",
      });
      return statuses.map((each) => fromStatus(each.status, each));
    },

    async merge({ number, head }) {
      const { default_merge_style: style } = await api.get<{ default_merge_style?: string }>(repo);
      for (let tries = 1; ; tries++) {
        try {
          return await api.call("POST", `${repo}/pulls/${number}/merge`, {
            Do: style || "merge",
            head_commit_id: head,
          });
        } catch (error) {
          // For a few seconds after either branch has moved, it does not know whether they conflict.
          if (!/try again later/i.test(messageOf(error))) throw error;
          if (tries === MERGE_TRIES)
            throw Object.assign(error as Error, { message: `${messageOf(error)}. It may conflict with its target` });
          await sleep(SECOND);
        }
      }
    },
  };
}
