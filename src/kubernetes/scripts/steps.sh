# shellcheck shell=sh
# A step in a Pod. Its folder is named by the id of the attempt, and holds:
#   claim   a link to the pid that starts it, or to "nobody" once it must not start
#   keeper  the keeper's pid, once it has started
#   stdout, stderr, exit, as on any machine
#   side    the agent's side files, joined
# Each function can be called again, since nobody can tell how far a call got when the connection broke.
own_locale=${LC_ALL-}
export LC_ALL=C
volume=/harness

# Prints the home folder that steps get. An image that does not know the Pod's user has none that it can write.
greet() {
  for tool in "$@" cat dd grep sed sleep stat tail tar; do
    command -v "$tool" >/dev/null || fail "the image has no $tool"
  done
  if [ "${HOME:-/}" != / ] && [ -w "$HOME" ]; then echo "$HOME"; else mkdir -p $volume/home && echo $volume/home; fi
}

fail() {
  echo "$1" >&2
  exit 1
}

# An agent that clears up with `killall sleep` ends this one too.
nap() {
  sleep "$1" || :
}

enter() {
  step=$volume/steps/$1
  mkdir -p "$step"
  cd "$step" || exit
}

# start ID, with the step's parcel on stdin. Its last file is there only when all of it has arrived.
start() {
  enter "$1"
  parcel=$(mktemp -d "$step/XXXXXX")
  tar -xf - -C "$parcel"
  [ -e "$parcel/whole" ] || fail "the step's files were cut short on their way to the Pod"
  if ln -s $$ claim 2>/dev/null; then
    (take_in "$parcel")
    # The command has the user's environment, which is why it gets a shell of its own. The keeper kills that shell.
    LC_ALL=$own_locale sh "$parcel/command" || [ -s keeper ]
  else
    await_starter
  fi
  rm -rf "$parcel"
  [ -s keeper ] || fail "the step could not be started in the Pod"
}

await_starter() {
  while kill -0 "$(readlink claim)" 2>/dev/null; do nap 0.1; done
}

# adopt ID. Prints "unstarted" for a step that never ran and now never will, or else what `follow` ends with.
adopt() {
  enter "$1"
  ln -s nobody claim 2>/dev/null || await_starter
  if [ ! -s keeper ]; then echo unstarted; elif is_running; then echo running; else report_exit; fi
}

has_keeper() {
  [ -s keeper ] && read -r pid <keeper && kill -0 "$pid" 2>/dev/null
}

is_running() {
  [ ! -s exit ] && has_keeper
}

# "exit CODE SECONDS_AGO", since this node's clock may differ from Harness's. A killed keeper leaves no code.
# The word is "overdue" for a step that its keeper ended at its deadline.
report_exit() {
  if [ -e exit.overdue ]; then word=overdue; else word="exit"; fi
  if [ -s exit ] && read -r code <./exit; then echo "$word $code $(($(date +%s) - $(stat -c %Y exit)))"; else echo "$word"; fi
}

# follow ID STDOUT_OFFSET STDERR_OFFSET SIDE_OFFSET. Prints frames: a stream's name with a size and so many bytes,
# "running", and at last "exit". "ending" says that process 1 has been told to end, which it shows by removing the file `followed`.
follow() {
  enter "$1"
  stdout_sent=$2 stderr_sent=$3 side_sent=$4 side_sizes=none pause=1
  # A follower whose connection broke would otherwise go on.
  echo $$ >follower
  : >$volume/followed
  while is_running; do
    if read -r pid <follower && [ "$pid" != $$ ]; then return; fi
    send_output
    if [ -e $volume/followed ]; then echo running; else echo ending; fi
    nap "0.$((pause / 10))$((pause % 10))"
    pause=$((pause < 25 ? pause * 2 + 1 : 50))
  done
  rm -f $volume/followed
  code=$(report_exit)
  if has_keeper; then nap 0.1; fi
  end_processes group_members
  if [ -s keeper ]; then send_output; fi
  echo "$code"
}

send_output() {
  join_side_files
  sizes=$(stat -c %s stdout stderr side)
  # shellcheck disable=SC2086 # three numbers
  set -- $sizes
  send stdout "$stdout_sent" "$1"
  send stderr "$stderr_sent" "$2"
  send side "$side_sent" "$3"
  stdout_sent=$1 stderr_sent=$2 side_sent=$3
}

# A CLI may rotate its log between a frame's size and its bytes, so frames come from a copy.
join_side_files() {
  sizes=$(stat -c %s $volume/run/side/logs/* 2>/dev/null || :)
  [ "$sizes" != "$side_sizes" ] || return 0
  side_sizes=$sizes
  : >>side
  joined=$(stat -c %s side)
  cat $volume/run/side/logs/* 2>/dev/null | tail -c +$((joined + 1)) >>side || :
}

send() {
  [ "$3" -gt "$2" ] || return 0
  pause=5
  echo "$1 $(($3 - $2))"
  dd if="$1" bs=65536 skip="$2" count=$(($3 - $2)) iflag=skip_bytes,count_bytes 2>/dev/null
}

# stop ID TAG
stop() {
  enter "$1"
  tag=$2
  end_processes all_members
}

# Whatever `kubectl exec` starts leads a process group, so the step's group is that of its starter.
group_members() {
  group=$(readlink claim)
  if kill -0 "-$group" 2>/dev/null; then echo "-$group"; fi
}

all_members() {
  group=$(readlink claim)
  group_members
  grep -ls "HARNESS_PROCESS_TAG=$tag" /proc/[0-9]*/environ | while IFS=/ read -r _ _ pid _; do
    # A member of the group must not get the signal twice.
    grep -qs ") . [0-9]* $group " "/proc/$pid/stat" || echo "$pid"
  done
}

# SIGTERM, 10 s, SIGKILL, for those that the function $1 lists.
# shellcheck disable=SC2086 # a list of numbers
end_processes() {
  looks=0
  while members=$($1) && [ -n "$members" ] && [ $looks -lt 110 ]; do
    if [ $looks = 0 ]; then kill -TERM $members; elif [ $looks -ge 100 ]; then kill -KILL $members; fi 2>/dev/null || :
    looks=$((looks + 1))
    nap 0.1
  done
}
