# Tab completion for harness in fish.

function __harness_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~' -- $HOME $words[1])
    set -e words[1]
    set -l replies ($program __complete -- fish $words "$typed" 2>/dev/null)
    if test "$replies" = /files
        # A command that has no completions of its own is offered files.
        complete -C "__harness_files $typed"
    else
        string join -- \n $replies
    end
end

complete -c harness -f -a '(__harness_complete)'
