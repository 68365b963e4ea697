#!/bin/sh
# Installs, upgrades or removes Harness. Nothing runs before the last line, so a download that is cut off does no harm.

usage() {
  cat <<'USAGE'
Usage: install.sh [--uninstall]

Installs Harness from its release or, as a file in a checkout, compiles it.
--uninstall removes the program and leaves your config and history.

  HARNESS_INSTALL_DIR   the folder for the program (default: ~/.local/bin)
  HARNESS_RELEASE_URL   the URL of the folder that holds a release's files
USAGE
}

say() { printf '%s\n' "$*" >&2; }

die() {
  say "install.sh: $*"
  exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

platform() {
  case $(uname -m) in
    x86_64 | amd64) cpu=x64 ;;
    aarch64 | arm64) cpu=arm64 ;;
    *) cpu=unknown ;;
  esac
  case $(uname -s)-$cpu in
    Linux-x64 | Linux-arm64)
      if ldd --version 2>&1 | grep -q musl; then echo "linux-$cpu-musl"; else echo "linux-$cpu"; fi
      ;;
    Darwin-x64 | Darwin-arm64)
      # A shell under Rosetta says x86_64 on Apple silicon.
      if [ "$(sysctl -n sysctl.proc_translated 2>/dev/null)" = 1 ]; then cpu=arm64; fi
      echo "darwin-$cpu"
      ;;
    *) die "there is no build for $(uname -s) on $(uname -m), only for Linux and macOS on x64 and arm64" ;;
  esac
}

fetch() {
  if has curl; then
    curl -fsSL --retry 2 -o "$work/$1" "$release_url/$1"
  elif has wget; then
    wget -q -O "$work/$1" "$release_url/$1"
  else
    die "curl or wget is needed"
  fi || die "cannot download $release_url/$1"
}

checksum_of() {
  if has sha256sum; then
    sha256sum
  elif has shasum; then
    shasum -a 256
  else
    die "sha256sum or shasum is needed to verify the download"
  fi <"$1"
}

listed_checksum() { sed -n "s/^\([0-9a-f]\{64\}\)  $1\$/\1/p" "$work/SHA256SUMS"; }

download() {
  target=$(platform)
  fetch SHA256SUMS
  archive=harness-$target.tar.xz unpack=-xJf
  # macOS's tar has xz built in.
  if [ -z "$(listed_checksum "$archive")" ] || ! { has xz || [ "$(uname -s)" = Darwin ]; }; then
    archive=harness-$target.tar.gz unpack=-xzf
  fi
  expected=$(listed_checksum "$archive")
  [ -n "$expected" ] || die "the release at $release_url has no build for $target"

  say "Downloading $release_url/$archive"
  fetch "$archive"
  actual=$(checksum_of "$work/$archive")
  [ "${actual%% *}" = "$expected" ] || die "the checksum of $archive is wrong, so nothing was installed. Try again"
  (cd "$work" && tar -o "$unpack" "$archive" harness) || die "cannot unpack $archive"
}

compile() {
  checkout=$(dirname "$0")
  # Piped into sh, $0 is the shell: the folder that one happens to be in is never built.
  if [ "${0##*/}" != install.sh ] || [ ! -f "$checkout/.ci/compile.ts" ]; then
    die "this copy knows no release. Set HARNESS_RELEASE_URL, or run it as a file in a checkout"
  fi
  say "Compiling from source"
  sh "$checkout/.ci/bun" .ci/compile.ts "$work/harness" || die "cannot compile"
}

# Compiling adds to Bun's signed program, and macOS kills one whose signature does not match its pages.
sign() {
  codesign --verify "$1" 2>/dev/null && return
  codesign --remove-signature "$1" 2>/dev/null || true
  codesign --force --sign - "$1" || die "cannot sign the new program, so nothing was installed"
}

# Other tools are called harness too.
require_ours() {
  [ ! -e "$program" ] || grep -q 'AI agent CLIs unattended' "$program" ||
    die "$program is not from this installer. Move it away, or set HARNESS_INSTALL_DIR"
}

write_completion() {
  { mkdir -p "${2%/*}" && "$program" completions "$1" >"$2"; } || say "Could not set up Tab completion for $1."
}

advise_on_sandbox() {
  [ "$(uname -s)" = Linux ] || return 0
  packages=
  has bwrap || packages=" bubblewrap"
  has socat || packages="$packages socat"
  has bash || packages="$packages bash"
  [ -n "$packages" ] || return 0
  say "An agent with a worktree or outside input runs in a sandbox, which needs:$packages"
  for installer in 'apt install' 'dnf install' 'pacman -S' 'zypper install' 'apk add'; do
    if has "${installer% *}"; then say "  sudo $installer$packages" && break; fi
  done
}

advise() {
  case :$PATH: in
    *:"$folder":* | *:"$folder"/:*)
      found=$(command -v harness || true)
      [ "${found%/*}" = "$folder" ] || [ "${found%/*}" = "$folder/" ] || say "$found comes before it on your PATH."
      ;;
    *)
      say "$folder is not on your PATH. Add this to your shell's start-up file:"
      case ${SHELL:-} in
        */fish) say "  fish_add_path \"$folder\"" ;;
        *) say "  export PATH=\"$folder:\$PATH\"" ;;
      esac
      ;;
  esac
  case ${SHELL:-} in
    */zsh) say "For Tab completion, add this to ~/.zshrc, before compinit:" && say "  fpath+=(\"${for_zsh%/*}\")" ;;
    */bash) say "For Tab completion without bash-completion, add this to ~/.bashrc:" && say "  . \"$for_bash\"" ;;
  esac
  advise_on_sandbox
  if "$program" daemon status >/dev/null 2>&1; then
    say "serve goes on with the old program until you restart it, which stops no run:"
    say "  harness service install                            (if it is a service)"
    say "  harness daemon stop --keep-runs && harness serve   (if not)"
  elif [ -z "$upgrade" ]; then
    say 'Next, in a git repository: harness add "Fix the flaky test"'
  fi
}

install() {
  upgrade=
  [ ! -e "$program" ] || upgrade=yes
  # Beside the program, so that the last step is a rename: a running serve keeps the file that it started from.
  { mkdir -p "$folder" && work=$(mktemp -d "$folder/.harness-install.XXXXXX"); } ||
    die "cannot write to $folder. Set HARNESS_INSTALL_DIR to another folder"
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' HUP INT TERM

  if [ -n "$release_url" ]; then download; else compile; fi
  chmod 755 "$work/harness"
  if [ "$(uname -s)" = Darwin ] && has codesign; then sign "$work/harness"; fi
  version=$("$work/harness" --version) ||
    die "the new program does not start here, so nothing was installed (on Alpine: apk add libstdc++ libgcc)"
  mv -f "$work/harness" "$program"
  say "Installed Harness $version as $program"

  write_completion bash "$for_bash"
  write_completion zsh "$for_zsh"
  if has fish; then write_completion fish "$for_fish"; fi
  advise
}

uninstall() {
  [ -e "$program" ] || die "there is no $program. If it is elsewhere, set HARNESS_INSTALL_DIR"
  if grep -qsF "$program" "$config_home/systemd/user/harness.service" "$HOME/Library/LaunchAgents/local.harness.plist"; then
    HARNESS_CONFIG='' "$program" service uninstall >&2
  fi
  if "$program" daemon status >/dev/null 2>&1; then
    die "serve is running. Stop it first: harness daemon stop"
  fi
  rm -f "$program" "$for_bash" "$for_zsh" "$for_fish"
  rm -rf "$data_home"/harness/source-*
  say "Removed $program and its completions. Your config and history are still there."
}

main() {
  set -eu
  # `npm run release` fills this in.
  release_url=''
  release_url=${HARNESS_RELEASE_URL:-$release_url}
  release_url=${release_url%/}

  folder=${HARNESS_INSTALL_DIR:-$HOME/.local/bin}
  case $folder in
    /*) ;;
    \~/*) folder=$HOME/${folder#*/} ;;
    *) folder=$PWD/$folder ;;
  esac
  folder=${folder%/}
  program=$folder/harness
  data_home=${XDG_DATA_HOME:-$HOME/.local/share}
  config_home=${XDG_CONFIG_HOME:-$HOME/.config}
  for_bash=$data_home/bash-completion/completions/harness
  for_zsh=$data_home/zsh/site-functions/_harness
  for_fish=$config_home/fish/completions/harness.fish

  case $* in
    '') action=install ;;
    --uninstall) action=uninstall ;;
    -h | --help) usage && return ;;
    *) usage >&2 && exit 2 ;;
  esac
  require_ours
  if [ "$action" = install ]; then install; else uninstall; fi
}

# The braces make a line that is cut short an error, never another command.
{ main "$@"; }
