/** A seeded source of chance (a 32-bit linear congruential generator), so that a failure can be replayed. */
export function seeded(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const between = (low, high) => low + Math.floor(next() * (high - low + 1));
  return { between, chance: (odds) => next() < odds, pick: (items) => items[between(0, items.length - 1)] };
}
