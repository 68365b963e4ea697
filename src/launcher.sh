#!/bin/sh
# `harness`, when a package manager installed it: the source, run by the Bun that came with it.

main=$0
while [ -L "$main" ]; do
  target=$(readlink "$main")
  case $target in
    /*) main=$target ;;
    *) main=$(dirname "$main")/$target ;;
  esac
done
folder=$(CDPATH='' cd -P "$(dirname "$main")" && pwd) || exit
main=$folder/main.ts

run() {
  bun=$1
  shift
  # Otherwise a .env or bunfig.toml in the user's folder would configure, and run code in, Harness.
  exec "$bun" --no-env-file --config=/dev/null "$main" "$@"
}

while [ -n "$folder" ]; do
  folder=${folder%/*}
  # Bun's install script moves the right one of these to bun.exe, but package managers may refuse to run scripts.
  for bun in "$folder"/node_modules/@oven/bun-*/bin/bun; do
    [ -x "$bun" ] && "$bun" --version >/dev/null 2>&1 && run "$bun" "$@"
  done
  [ -x "$folder/node_modules/bun/bin/bun.exe" ] && run "$folder/node_modules/bun/bin/bun.exe" "$@"
done

echo "harness: the bun package is missing beside $main. Install Harness again." >&2
exit 1
