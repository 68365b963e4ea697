import { Front } from "./front.ts";
import { answerGraphQl, canWrite, Download, Paged, Refusal, ROUTES } from "./github-routes.ts";
import { describedReply, requestFaults } from "./openapi.ts";
import { TOKENS } from "./people.ts";

export const HOURLY_LIMIT = 5000;

const PATTERNS = Object.keys(ROUTES).map((route) => [
  route,
  new RegExp(`^${route.replace("{branch}", "(?<branch>.+)").replace(/{(\w+)}/g, "(?<$1>[^/]+)")}$`),
]);

/** The HTTP side of the fake GitHub, laid out as Enterprise is: the API under /api/v3, and git beside it. */
export class GitHubServer {
  /** By their names in `TOKENS`. */
  tokens = Object.fromEntries(
    Object.keys(TOKENS).map((name) => [name, `github_pat_${crypto.randomUUID().replaceAll("-", "")}`]),
  );
  /** Each request or reply that GitHub's description does not allow. A test must end with none. */
  violations = [];
  /** The requests that count against the hourly limit. */
  used = 0;
  /** The other host, from which logs are downloaded. */
  storage;
  isPrivate = false;
  #repo;
  #resetsAt = Math.round(Date.now() / 1000) + 3600;

  constructor(repo) {
    this.#repo = repo;
  }

  async answer(request, bytes) {
    const url = new URL(request.url);
    try {
      this.#repo.followPushes();
      if (url.pathname.startsWith("/api/")) return this.#answerApi(request, url, Buffer.from(bytes).toString());
      return await this.#answerGit(request, url, bytes);
    } catch (error) {
      this.violations.push(`${request.method} ${url.pathname}${url.search}: ${error.message}`);
      return Response.json({ message: error.message }, { status: 500 });
    }
  }

  #holder(request) {
    const [scheme, value = ""] = request.headers.get("authorization")?.split(" ") ?? [];
    const given = /^basic$/i.test(scheme) ? atob(value).split(":") : /^(bearer|token)$/i.test(scheme) ? [value] : [];
    return TOKENS[Object.keys(TOKENS).find((name) => given.includes(this.tokens[name]))];
  }

  #answerGit(request, url, bytes) {
    const path = new RegExp(`^/${this.#repo.name}(?:\\.git)?(/.*)`).exec(url.pathname)?.[1];
    const holder = this.#holder(request);
    const isPush = request.url.endsWith("git-receive-pack");
    if (!path) return new Response("Repository not found.", { status: 404 });
    if (!holder && (isPush || this.isPrivate || request.headers.has("authorization")))
      return new Response("Invalid username or token.", {
        status: 401,
        headers: { "www-authenticate": 'Basic realm="GitHub"' },
      });
    if (isPush && !(holder.writes && canWrite(holder.user)))
      return new Response(`Permission to ${this.#repo.name}.git denied to ${holder.user}.`, { status: 403 });
    return this.#repo.git.answer(request, bytes, path);
  }

  #answerApi(request, url, text) {
    const holder = this.#holder(request);
    const body = text ? JSON.parse(text) : undefined;
    if (!request.headers.has("user-agent")) throw new Error("GitHub requires a User-Agent");
    if (!holder) return Response.json(describedReply(null, 401, { message: "Bad credentials" }), { status: 401 });
    if (request.method === "POST" && url.pathname === "/api/graphql")
      return Response.json(answerGraphQl(this.#repo, body));

    const { route, status, facts, link } = this.#carryOut(request.method, url, body, holder);
    if (facts instanceof Download) return this.#redirectTo(facts, url);
    const json = JSON.stringify(describedReply(route, status, facts));
    const etag = request.method === "GET" && status === 200 && `W/"${Bun.hash(holder.user + json).toString(16)}"`;
    const isSame = etag === request.headers.get("if-none-match");
    if (!isSame) this.used++;
    const headers = {
      "content-type": "application/json; charset=utf-8",
      "x-ratelimit-limit": HOURLY_LIMIT,
      "x-ratelimit-remaining": Math.max(0, HOURLY_LIMIT - this.used),
      "x-ratelimit-reset": this.#resetsAt,
      ...(etag && { etag }),
      // A client cannot count on a 304 to repeat the link.
      ...(link && !isSame && { link }),
    };
    return new Response(isSame ? null : json, { status: isSame ? 304 : status, headers });
  }

  #redirectTo({ text }, { protocol }) {
    this.used++;
    this.storage?.down();
    const answer = (request) => {
      if (request.headers.has("authorization")) this.violations.push("the token was sent to another host");
      return new Response(text);
    };
    this.storage = new Front(answer, protocol.slice(0, -1));
    return Response.redirect(`${this.storage.origin}/log`, 302);
  }

  #carryOut(method, url, body, { user, writes }) {
    const asked = `${method} ${url.pathname.replace(/^\/api\/v3/, "")}`;
    const [route, pattern] = PATTERNS.find(([, each]) => each.test(asked)) ?? [];
    if (!route) throw new Error("the fake has no such route");
    const names = Object.entries(pattern.exec(asked).groups ?? {});
    const path = Object.fromEntries(names.map(([name, value]) => [name, decodeURIComponent(value)]));
    const query = Object.fromEntries(url.searchParams);
    const faults = requestFaults(route, { ...path, ...query }, body);
    if (faults.length > 0) throw new Error(faults.join("; "));

    const repo = this.#repo;
    const places = { web: `${url.origin}/${repo.name}`, api: `${url.origin}/api/v3/repos/${repo.name}` };
    try {
      if (this.used >= HOURLY_LIMIT) throw new Refusal(403, "API rate limit exceeded");
      if (path.repo && `${path.owner}/${path.repo}`.toLowerCase() !== repo.name) throw new Refusal(404, "Not Found");
      if (method !== "GET" && !writes) throw new Refusal(403, "Resource not accessible by personal access token");
      const facts = ROUTES[route]({ repo, user, path, query, body, ...places });
      return {
        route,
        status: method === "POST" ? 201 : 200,
        ...(facts instanceof Paged ? onePage(facts, url) : { facts }),
      };
    } catch (error) {
      if (error instanceof Refusal) return { route, ...error };
      throw error;
    }
  }
}

function onePage({ items, wrap }, url) {
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 30));
  const page = Number(url.searchParams.get("page") ?? 1);
  const last = Math.ceil(items.length / size);
  const others = { ...(page > 1 && { prev: page - 1 }), ...(page < last && { next: page + 1, last }) };
  const links = Object.entries(others).map(([relation, number]) => {
    const other = new URL(url);
    other.searchParams.set("page", `${number}`);
    return `<${other}>; rel="${relation}"`;
  });
  return { facts: wrap(items.slice((page - 1) * size, page * size)), link: links.join(", ") };
}
