# shellcheck shell=bash
# Tab completion for harness in bash 3.2 or later, with or without the bash-completion package.

_harness() {
  local reply
  COMPREPLY=()
  while IFS= read -r reply; do
    if [[ $reply != /files ]]; then
      COMPREPLY+=("$reply")
    elif ! compopt -o default 2>/dev/null; then
      while IFS= read -r reply; do COMPREPLY+=("$reply"); done < <(compgen -f -- "$2")
    fi
  done < <("${1/#\~/$HOME}" __complete -- bash "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
}

complete -F _harness harness
