import type { Tokens } from "../../agents/adapter.ts";
import type { Agent } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import type { Price, Settings } from "../../config/model.ts";

/** What those tokens cost on that model, in dollars; null when no price is known. `model` is as the stream names it. */
export type Pricer = (tokens: Tokens, model: string | null) => number | null;

/**
 * Prices from `[budget.prices]`, else from the built-in table. A CLI that never reports dollars gets the table only
 * with `estimate`, since its user may well be on a flat subscription.
 */
export async function pricerFor({ prices, estimate }: Settings, agent: Agent): Promise<Pricer> {
  const spend = adapterOf(agent.kind)?.spend;
  const usesTable = (spend === "cost at the end" || (spend === "tokens" && estimate)) && !prices.has(agent.model ?? "");
  const table = usesTable ? await import("@pydantic/genai-prices") : undefined;
  const listed = new Map<string, Price | undefined>();
  return (tokens, named) => {
    const model = named ?? agent.model ?? "";
    if (table && !listed.has(model)) listed.set(model, listedPrice(table, model));
    const price = prices.get(model) ?? prices.get(agent.model ?? "") ?? listed.get(model);
    return price ? atPrice(tokens, price) : null;
  };
}

/** The rates for a request of ordinary size. Given a run's total, the table would charge its rate for one huge request. */
function listedPrice({ calcPrice }: typeof import("@pydantic/genai-prices"), model: string): Price | undefined {
  const SAMPLE = 1000;
  const perMtok = (...kinds: string[]): number => {
    const usage = Object.fromEntries(kinds.map((kind) => [`${kind}_tokens`, SAMPLE]));
    return (calcPrice(usage, model)?.total_price ?? Number.NaN) * (1e6 / SAMPLE);
  };
  const inputPerMtok = perMtok("input");
  if (Number.isNaN(inputPerMtok)) return undefined;
  return {
    inputPerMtok,
    outputPerMtok: perMtok("output"),
    cacheReadPerMtok: perMtok("input", "cache_read"),
    cacheWritePerMtok: perMtok("input", "cache_write"),
  };
}

function atPrice({ input, output, cacheRead = 0, cacheWrite = 0 }: Tokens, price: Price): number {
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const cached = cacheRead * price.cacheReadPerMtok + cacheWrite * price.cacheWritePerMtok;
  return (uncached * price.inputPerMtok + cached + output * price.outputPerMtok) / 1e6;
}
