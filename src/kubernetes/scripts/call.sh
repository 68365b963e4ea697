# shellcheck shell=sh
# Calls the function that "$@" names. On stderr it says that it began, that it is still at work, and how it ended.
echo harness-began >&2
while nap 2 >/dev/null 2>&1; do echo >&2; done >/dev/null &
(
  set -e
  "$@"
)
status=$?
kill $!
# `follow` works beside the agent, which may kill any of its commands. With no status it is simply called again.
if [ "$1" = follow ] && [ $status -gt 128 ]; then exit; fi
echo "harness-status $status" >&2
