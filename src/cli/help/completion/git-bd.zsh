#compdef git-bd
#description track issues inside git
# Completes git-bd. As a file named _git-bd in $fpath, it serves `git bd` too.

_git-bd() {
  local -a found
  found=(${(f)"$(git-bd completion --json=false --words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  found=("${(@)found//:/\\:}")
  found=("${(@)${(@)found/$'\t'/:}%:}")
  _describe 'git bd' found || _default
}

if [[ $funcstack[1] == _git-bd ]]; then
  _git-bd "$@"
else
  compdef _git-bd git-bd
fi
