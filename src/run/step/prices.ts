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
  return (tokens, named) => {
    const price = prices.get(named ?? "") ?? prices.get(agent.model ?? "");
    if (price) return atPrice(tokens, price);
    const { input, output, cacheRead = 0, cacheWrite = 0 } = tokens;
    const usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    try {
      return table?.calcPrice(usage, named ?? agent.model ?? "")?.total_price ?? null;
    } catch {
      // It refuses counts that do not add up.
      return null;
    }
  };
}

function atPrice({ input, output, cacheRead = 0, cacheWrite = 0 }: Tokens, price: Price): number {
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const cached = cacheRead * price.cacheReadPerMtok + cacheWrite * price.cacheWritePerMtok;
  return (uncached * price.inputPerMtok + cached + output * price.outputPerMtok) / 1e6;
}
