import type { CallSize, Tokens } from "../../agents/adapter.ts";
import { type Agent, providerOf } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import type { Price, Settings } from "../../config/model.ts";

/**
 * What those tokens cost on that model, in dollars; null when no price is known. `model` is as the stream names it.
 * Without `size` they get the rates of an ordinary call.
 */
export type Pricer = (tokens: Tokens, model: string | null, size?: CallSize) => number | null;

type Table = typeof import("@pydantic/genai-prices");
type Rates = Price & { hourCachePerMtok?: number };

/**
 * Prices from `[budget.prices]`, else from the built-in table. An agent that is billed by the token must not slip under a cap,
 * so there a model that neither has is priced as its vendor's dearest.
 */
export async function pricerFor(
  { prices, estimate }: Settings,
  agent: Agent,
  { isFlat, isCapped }: { isFlat: boolean; isCapped: boolean },
): Promise<Pricer> {
  const { spend, vendor } = adapterOf(agent.kind) ?? {};
  const isBilled = spend !== undefined && !isFlat;
  const mustCount = isBilled && isCapped;
  const usesTable = mustCount || spend === "cost at the end" || (spend === "tokens" && (isBilled || estimate));
  const table = usesTable && !prices.has(agent.model ?? "") ? await import("@pydantic/genai-prices") : undefined;
  const lookUp = (table: Table, model: string, context: number): Rates | undefined => {
    const provider = providerOf(agent);
    const name = provider ? model.replace(`${provider}/`, "") : model;
    const seller = provider ? table.findProvider({ providerId: provider })?.id : undefined;
    const owner = table.findProvider({ modelId: name })?.id ?? seller ?? vendor;
    const price = listedPrice(table, name, context, seller) ?? listedPrice(table, model, context);
    return price ?? (mustCount && owner ? dearestPrice(table, owner, name) : undefined);
  };
  const listed = new Map<string, Rates | undefined>();
  return (tokens, named, { context, hourCache } = { context: 0 }) => {
    const model = named ?? agent.model ?? "";
    // Rates rise only past a whole number of thousands.
    const past = Math.floor(Math.max(0, context - 1) / 1000) * 1000;
    const key = `${past} ${model}`;
    if (table && !listed.has(key)) listed.set(key, lookUp(table, model, past && past + 1));
    const price = prices.get(model) ?? prices.get(agent.model ?? "") ?? listed.get(key);
    return price ? atPrice(tokens, price, hourCache) : null;
  };
}

/** The table has some vendors only as OpenRouter sells them, and has others sell their rivals' models too. */
function dearestPrice(table: Table, vendor: string, model: string): Rates | undefined {
  const own = table.findProvider({ providerId: vendor });
  const seller = own ?? table.findProvider({ providerId: "openrouter" });
  const isVendors = (id: string): boolean =>
    own ? (table.findProvider({ modelId: id }) ?? own).id === own.id : id.startsWith(`${vendor}/`);
  const rates = ({ inputPerMtok, outputPerMtok }: Price): number => inputPerMtok + outputPerMtok;
  const ids = (seller?.models ?? []).map(({ id }) => id);
  return (vendor === "openai" && !isPro(model) ? latestGpts(ids) : ids)
    .flatMap((id) => (isVendors(id) && listedPrice(table, id, 0, seller?.id)) || [])
    .sort((a, b) => rates(b) - rates(a))[0];
}

const isPro = (model: string): boolean => /-pro\b/.test(model);

/** OpenAI's `pro` and retired models cost many times what any of its current ones does. */
function latestGpts(ids: string[]): string[] {
  const generationOf = (id: string): number => Number(/^gpt-(\d+)/.exec(id)?.[1] ?? 0);
  const latest = Math.max(...ids.map(generationOf));
  return ids.filter((id) => generationOf(id) === latest && !isPro(id));
}

/** The rates for a call with `context` tokens of input. Given a run's total, the table would take it for one huge call. */
function listedPrice(table: Table, model: string, context: number, providerId?: string): Rates | undefined {
  const SAMPLE = 500;
  const usdWith = (...kinds: string[]): number => {
    const usage = Object.fromEntries(kinds.map((kind) => [`${kind}_tokens`, SAMPLE]));
    const input_tokens = context + (usage.input_tokens ?? 0);
    return table.calcPrice({ ...usage, input_tokens }, model, { providerId })?.total_price ?? Number.NaN;
  };
  const perMtok = (...kinds: string[]): number => (usdWith(...kinds) - usdWith()) * (1e6 / SAMPLE);
  const inputPerMtok = perMtok("input");
  if (Number.isNaN(inputPerMtok)) return undefined;
  return {
    inputPerMtok,
    outputPerMtok: perMtok("output"),
    cacheReadPerMtok: perMtok("input", "cache_read"),
    cacheWritePerMtok: perMtok("input", "cache_write"),
    hourCachePerMtok: perMtok("input", "cache_write", "cache_write_1h"),
  };
}

function atPrice({ input, output, cacheRead = 0, cacheWrite = 0 }: Tokens, price: Rates, hourCache = 0): number {
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const { cacheReadPerMtok, cacheWritePerMtok, hourCachePerMtok = cacheWritePerMtok } = price;
  const cached =
    cacheRead * cacheReadPerMtok + (cacheWrite - hourCache) * cacheWritePerMtok + hourCache * hourCachePerMtok;
  return (uncached * price.inputPerMtok + cached + output * price.outputPerMtok) / 1e6;
}
