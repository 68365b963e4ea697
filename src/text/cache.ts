/** The value that the cache has for the key, which is made and stored if there is none. */
export function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: (key: Key) => Value): Value {
  if (!cache.has(key)) cache.set(key, make(key));
  return cache.get(key) as Value;
}
