# Completes git-bd and `git bd`.

function __git_bd_complete
    set -l typed (commandline -opc)
    set -l name 1
    string match -q -- '*git-bd' $typed[1]; or set name (contains --index -- bd $typed; or echo 1)
    set -e typed[1..$name]
    set -l last (commandline -ct)
    git-bd completion --json=false --words -- $typed "$last" 2>/dev/null
end

complete --command git-bd --no-files --keep-order --arguments '(__git_bd_complete)'
complete --command git --no-files --keep-order --arguments '(__git_bd_complete)' \
    --condition 'functions -q __fish_git_using_command; and __fish_git_using_command bd'
