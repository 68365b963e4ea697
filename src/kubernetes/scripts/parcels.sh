# shellcheck shell=sh disable=SC2154 # `step` and `volume` come from steps.sh
# What goes into a Pod before a step, and home after it.
# The state of a worktree travels as one commit, in a bundle. Its tree is the files. Its parents are HEAD, a commit
# of the index, and any other commits that are worth keeping. A merge in progress is the index's second parent.

in_repository() {
  GIT_DIR=$volume/git GIT_WORK_TREE=$volume/work git -c core.hooksPath=/dev/null -c core.fsmonitor=false \
    -c core.safecrlf=false -c core.quotePath=false -c commit.gpgSign=false -c submodule.recurse=false \
    -c user.name=Harness -c user.email=harness@localhost "$@"
}

with_own_index() {
  (
    export GIT_INDEX_FILE="$parcel/index"
    in_repository "$@"
  )
}

take_in() {
  parcel=$1
  : >"$step/began"
  chmod -R u+rwx "$volume/run" 2>/dev/null || :
  rm -rf "$volume/run"
  mv "$parcel/run" "$volume/run"
  # Without its session the agent starts afresh, and the run says so.
  if [ -e "$parcel/sessions.tar" ]; then tar -xf "$parcel/sessions.tar" -C / 2>/dev/null || :; fi
  mkdir -p "$volume/work"
  cd "$volume/work" || exit
  if [ -e "$parcel/bundle" ]; then check_out; fi
  facts >"$step/facts"
}

# Ignored files, such as a build's, stay from one step to the next.
check_out() {
  [ -d "$volume/git" ] || mv "$parcel/git" "$volume/git"
  rm -rf .git "$volume/git/index.lock" "$volume/git/HEAD.lock" "$volume/git/logs"
  echo "gitdir: $volume/git" >.git
  # git needs a HEAD, and refuses one that is detached at a commit that has yet to arrive.
  echo "ref: refs/heads/none" >"$volume/git/HEAD"
  sent=$(in_repository bundle unbundle "$parcel/bundle")
  cp "$parcel/HEAD" "$volume/git/HEAD"
  sent=${sent%% *}
  in_repository update-ref refs/harness/sent "$sent"
  add_files "$(in_repository write-tree 2>/dev/null || echo "$sent")"
  with_own_index read-tree --reset -u "$sent"
  mv "$parcel/index" "$volume/git/index"
  in_repository for-each-ref --format='delete %(refname)' refs/heads | in_repository update-ref --stdin
  in_repository update-ref --stdin <"$parcel/branches"
  in_repository read-tree --reset "$sent^2"
  if in_repository rev-parse --quiet --verify "$sent^2^2" >"$volume/git/MERGE_HEAD"; then
    echo "Merge $(cat "$volume/git/MERGE_HEAD")" >"$volume/git/MERGE_MSG"
  else
    rm -f "$volume/git/MERGE_HEAD" "$volume/git/MERGE_MSG"
  fi
  in_repository update-index -q --refresh || :
}

# Fills the own index with the tree $1 and every file that is not ignored. git would keep nothing of a repository that
# the agent made in here, but it does look inside a folder that has an entry. `add` drops those placeholders again.
add_files() {
  with_own_index read-tree "$1"
  blob=$(in_repository hash-object -w /dev/null)
  while nested=$(with_own_index ls-files --others --exclude-standard | grep '/"\{0,1\}$') && [ "$nested" != "${opened:-}" ]; do
    opened=$nested
    printf '%s\n' "$nested" | sed "s,/\(\"\{0\,1\}\)$,/.harness-placeholder\1,; s,^,100644 $blob	," |
      with_own_index update-index --index-info
  done
  with_own_index add --all 2>"$parcel/said" || fail "$(cat "$parcel/said")"
}

# What tells, by a change during the step, that it ran out of memory or wrote into a submodule.
facts() {
  grep -hs '^oom_kill ' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control || :
  [ -d "$volume/git" ] || return 0
  in_repository ls-files --stage 2>/dev/null | sed -n 's/^160000 [^	]*	//p' | while IFS= read -r path; do
    printf 'submodule %s %s\n' "$(describe_submodule "./$path" 2>/dev/null | in_repository hash-object --stdin)" "$path"
  done
}

# One that set-up has checked out may gain files that it ignores, such as a build's.
describe_submodule() {
  if [ -e "$1/.git" ]; then
    git -C "$1" rev-parse HEAD && git -C "$1" status --porcelain --untracked-files=all && git -C "$1" diff HEAD
  else
    ls -lRA --full-time "$1"
  fi
}

# collect ID KEEP_IGNORED USUAL ROOM SESSION_FOLDER..., whose paths are from the root. Prints a tar.
# USUAL matches the ignored files that are not wanted, and is empty when none is. ROOM is the most bytes of the others.
collect() {
  enter "$1"
  keeps_ignored=$2
  usual=$3
  room=$4
  shift 4
  parcel=$(mktemp -d "$step/XXXXXX")
  mkdir -p "$parcel/home" "$volume/work"
  cd "$volume/work" || exit
  cp "$step/facts" "$parcel/home/before"
  facts >"$parcel/home/after"
  if [ -d "$volume/git" ]; then bundle_work; fi
  if [ "$keeps_ignored" = true ]; then keep_ignored; fi
  if [ -n "$usual" ]; then copy_ignored; fi
  if [ -d "$volume/run/memory" ]; then cp -RPp "$volume/run/memory" "$parcel/home/memory"; fi
  for folder; do
    shift
    if [ -d "/$folder" ]; then set -- "$@" "./$folder"; fi
  done
  if [ $# -gt 0 ]; then tar -cf "$parcel/home/sessions.tar" -C / "$@" 2>/dev/null || :; fi
  tar -cf - -C "$parcel/home" .
  rm -rf "$parcel" 2>/dev/null || :
}

bundle_work() {
  rm -f "$volume/git/index.lock"
  head=$(in_repository rev-parse --quiet --verify 'HEAD^{commit}' || in_repository rev-parse refs/harness/sent^)
  # An index in the midst of a merge is no tree.
  staged=$(in_repository write-tree 2>/dev/null || in_repository rev-parse "$head^{tree}")
  add_files "$staged"
  others=$({
    in_repository for-each-ref --count=50 --format='-p %(objectname)' refs/heads
    in_repository log --walk-reflogs --format=%gs HEAD -- 2>/dev/null |
      sed -n 's/^checkout: moving from \([0-9a-f]\{40,\}\) to .*/-p \1/p'
  } | sort -u | grep -v "$head" || :)
  merging=$(in_repository rev-parse --quiet --verify 'MERGE_HEAD^{commit}' || :)
  index=$(in_repository commit-tree -m index -p "$head" ${merging:+-p "$merging"} "$staged")
  # shellcheck disable=SC2086 # options, and ids of commits
  state=$(in_repository commit-tree -m files -p "$head" -p "$index" $others "$(with_own_index write-tree)")
  in_repository update-ref refs/harness/home "$state"
  in_repository bundle create --quiet "$parcel/home/bundle" refs/harness/home ^refs/harness/sent
}

# The ignored files that the step has made or changed.
copy_ignored() {
  with_own_index status --porcelain -z --ignored=matching --ignore-submodules=all | tr '\n\0' '?\n' |
    sed -n 's,^!! ,./,p' | grep -vE "$usual" | while IFS= read -r path; do find "$path" -type f -newer "$step/began" || :; done |
    grep -vE "$usual" | while IFS= read -r path; do
    size=$(stat -c %s "$path") || continue
    [ "$size" -le "$room" ] || continue
    room=$((room - size))
    mkdir -p "$parcel/home/ignored/${path%/*}"
    cp "$path" "$parcel/home/ignored/$path" || :
  done 2>/dev/null
}

# What set-up made and git ignores, such as a .env, stays ignored whatever becomes of .gitignore.
keep_ignored() {
  with_own_index status --porcelain -z --ignored=matching --ignore-submodules=all | tr '\n\0' '?\n' |
    sed -n 's/[][*\\ ]/\\&/g; s,^!!\\ ,/,p' >>"$volume/git/info/exclude"
}
