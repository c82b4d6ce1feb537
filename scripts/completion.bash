# shellcheck shell=bash
# Completes the commands and options of logmill and exporter from their own help, and all else as a file.
# In zsh: autoload -U +X bashcompinit && bashcompinit, then source this file.
_logmill_complete() {
  local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} ask=() words=
  if [[ $program != *exporter ]]; then
    ((COMP_CWORD == 1)) || ask=("${COMP_WORDS[1]}")
  elif [[ " ${COMP_WORDS[*]} " == *" --job"[\ =]* ]]; then
    ask=(--job=)
  fi
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --engine ]]; then
    words="local hadoop"
  elif [[ $word == -* ]]; then
    words=$("$program" "${ask[@]}" --help 2>/dev/null | grep -oE -- ' --[a-z][a-z-]*')
  elif [[ $program != *exporter ]] && ((COMP_CWORD == 1)); then
    words=$("$program" --help 2>/dev/null | sed -n '/^COMMANDS/,/^$/s/^ *\([a-z][a-z-]*\) .*/\1/p')
  fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$words" -- "$word" | sort -u))
}
complete -o default -F _logmill_complete logmill exporter
