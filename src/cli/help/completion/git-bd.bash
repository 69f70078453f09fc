# shellcheck shell=bash
# Completes git-bd. Git's own completion loads this file and calls _git_bd for `git bd`.

_git_bd() {
  local line=${COMP_LINE:0:COMP_POINT} typed=() word
  read -ra typed <<<"$line"
  [[ $line == *' ' ]] && typed+=('')
  while ((${#typed[@]})); do
    word=${typed[0]}
    typed=("${typed[@]:1}")
    [[ $word == bd || $word == */bd || $word == *git-bd ]] && break
  done
  ((${#typed[@]})) || return 0
  # Bash replaces only what follows an equals sign or a colon.
  local last=${typed[${#typed[@]} - 1]}
  local kept=${last%"${last##*[=:]}"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    printf -v word %q "${word#"$kept"}"
    word=${word//\\,/,}
    # Git's completion adds no space of its own.
    [[ $word == */ ]] || word+=' '
    COMPREPLY+=("$word")
  done < <(git-bd completion --json=false --words -- "${typed[@]}" 2>/dev/null)
}

complete -o nospace -o default -F _git_bd git-bd
