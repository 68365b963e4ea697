const REMEDIES = {
  git: "Install git.",
  ip: "Install iproute2.",
  micromamba: "Install micromamba: crush and the Node that the CLIs run on come from conda-forge.",
  nsenter: "Install util-linux.",
  openssl: "Install openssl.",
  tmux: "Install tmux.",
  unshare: "Install util-linux.",
};

/** The path of a program that the suite cannot do without. */
export function required(program: keyof typeof REMEDIES): string {
  if (process.platform !== "linux") throw new Error("test:agents runs on Linux only: it needs network namespaces.");
  const path = Bun.which(program, { PATH: `${process.env.PATH}:/usr/sbin:/sbin` });
  if (!path) throw new Error(`test:agents needs ${program}, which is not on PATH. ${REMEDIES[program]}`);
  return path;
}
