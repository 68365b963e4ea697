/** `HOST` or `HOST:PORT`, with an IPv6 address in brackets. */
export function splitPort(address: string): { host: string; port: number | null } {
  const port = /:(\d+)$/.exec(address);
  return port ? { host: address.slice(0, port.index), port: Number(port[1]) } : { host: address, port: null };
}

export const isLoopbackHost = (host: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);
