# shellcheck shell=bash
# Completes ticktrail and ticktraild. Subcommands, options and their values all come from --help.

# Reads help and prints the tags of its entries, one a line: the subcommands, or the options.
_ticktrail_tags() {
    sed -nE -e 's/^  ([a-z]+)  .*/\1/p' -e 's/^  (-[a-z-]+), (--[a-z-]+).*/\1\n\2/p;t' -e 's/^  (--[a-z0-9-]+).*/\1/p'
}

# Reads help and prints what an option takes: nothing for a switch, a placeholder such as DIR, or the choices.
_ticktrail_values() {
    awk -v option="$1" '
        /^  -/ { found = 0; for (i = 1; i <= 2; i++) if ($i == option) found = i }
        !found { next }
        /^  -/ {
            if (!index($0, option " " $(found + 1)) || found == NF) exit
            value = $(found + 1)
            listed = value ~ /^[a-z-]+$/
            if (value ~ /^[a-z]/) { gsub(/\|/, " ", value); print value; next }
            text = substr($0, index($0, option) + length(option value) + 1)
            gsub(/ \([^)]*\)/, "", text)
            count = text ~ /^ *[a-z_]+(,| or) / ? split(text, choices, /,? or |, /) : 0
            for (i = 1; i <= count; i++)
                if (split(choices[i], parts, " ") == 1 || (i == count && parts[1] == "none")) print parts[1]
            if (!count) print value
            next
        }
        listed && /^   / { print $1; next }
        { exit }'
}

_ticktrail_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_ticktrail_paths() {
    compopt -o filenames 2>/dev/null
    _ticktrail_offer "$1"
}

# Prints the index of the word at which the command of `run` or `profile` starts, if the cursor has reached it.
_ticktrail_traced_command() {
    local at
    for ((at = 2; at <= COMP_CWORD; at++)); do
        if [[ ${COMP_WORDS[at]} == -- && $at -lt $COMP_CWORD ]]; then
            echo $((at + 1))
            return
        elif [[ ${COMP_WORDS[at]} != -* ]]; then
            echo "$at"
            return
        elif [[ ${COMP_WORDS[at + 1]-} == = ]]; then
            ((at += 2))
        elif [[ -n $(_ticktrail_values "${COMP_WORDS[at]}" <<<"$help") ]]; then
            ((at++))
        fi
    done
}

_ticktrail() {
    local current=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} command=("${1/#\~/$HOME}")
    local help values start
    if [[ $1 != *ticktraild && $COMP_CWORD -gt 1 ]]; then
        command+=("${COMP_WORDS[1]}")
    fi
    help=$("${command[@]}" --help 2>/dev/null) || return

    # Bash makes three words of --option=value.
    if [[ $current == = ]]; then
        current=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    [[ ${command[1]-} == run || ${command[1]-} == profile ]] && start=$(_ticktrail_traced_command)
    [[ $option == -* ]] && values=$(_ticktrail_values "$option" <<<"$help")

    if [[ -n ${start-} ]] && declare -F _command_offset >/dev/null; then
        _command_offset "$start"
    elif [[ ${start-} == "$COMP_CWORD" ]]; then
        _ticktrail_paths -c
    elif [[ -n ${start-} || ${values-} == PATH || ${values-} == FILE ]]; then
        _ticktrail_paths -f
    elif [[ ${values-} == DIR ]]; then
        _ticktrail_paths -d
    elif [[ -n ${values-} ]]; then
        [[ $values == [[:upper:]]* ]] || _ticktrail_offer -W "$values"
    elif [[ $current == -* || $COMP_CWORD -eq 1 ]]; then
        _ticktrail_offer -W "$({ _ticktrail_tags <<<"$help" && printf '%s\n' --help --version; } | sort -u)"
    else
        _ticktrail_paths -f
    fi
}

complete -F _ticktrail ticktrail ticktraild
