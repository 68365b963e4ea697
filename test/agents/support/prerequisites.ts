const REMEDIES = {
  git: "Install git.",
  ip: "Install iproute2.",
  jq: "Install jq.",
  micromamba: "Install micromamba: Gitea, crush and the Node that the CLIs run on come from conda-forge.",
  nsenter: "Install util-linux.",
  openssl: "Install openssl.",
  setpriv: "Install util-linux.",
  tmux: "Install tmux.",
  unshare: "Install util-linux.",
};

/** The path of a program that the suite cannot do without. */
export function required(program: keyof typeof REMEDIES): string {
  if (process.platform !== "linux") throw new Error("This suite runs on Linux only: it needs network namespaces.");
  const path = Bun.which(program, { PATH: `${process.env.PATH}:/usr/sbin:/sbin` });
  if (!path) throw new Error(`This suite needs ${program}, which is not on PATH. ${REMEDIES[program]}`);
  return path;
}
