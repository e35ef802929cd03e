# shellcheck shell=bash disable=SC2154
# _slurm_words has each command's options, and the keywords that may follow some words. _slurm_valued has the usual
# name of each option that takes a value.

# Prints what the cluster has for an option or a key, one on a line.
_slurm_values() {
  local ask=(timeout 2)
  case ${1,,} in
    partition | partitionname | partitions) "${ask[@]}" sinfo -h -o %R ;;
    nodelist | exclude | node | nodename) "${ask[@]}" sinfo -h -N -o %N ;;
    job | jobs | jobid) "${ask[@]}" squeue -h -o %A --me ;;
    account | accounts) "${ask[@]}" sacctmgr -n -P show account format=account ;;
    qos) "${ask[@]}" sacctmgr -n -P show qos format=name ;;
    reservation | reservationname) "${ask[@]}" scontrol -o show reservation | sed -n 's/^ReservationName=\([^ ]*\).*/\1/p' ;;
    user | users) compgen -u ;;
  esac 2>/dev/null
}

_slurm_table() { printf '%s\n' "${_slurm_words[$1]-}" | tr ' ' '\n'; }

# Prints what may follow these words, which are a command and its operands in lower case.
_slurm_operands() {
  case "$*" in
    scontrol | sacctmgr | sreport) _slurm_table "$1 command" ;;
    scancel* | 'scontrol show job') _slurm_values job ;;
    'scontrol '*hold* | 'scontrol re'[lqs]* | 'scontrol suspend'* | 'scontrol top') _slurm_values job ;;
    'scontrol show '*) (($# == 3)) && _slurm_values "$3" ;;
    'scontrol update '*=*) _slurm_table "$1 $2 ${3%%=*}=" | sed 's/.$/&=/' ;;
    'scontrol update') _slurm_table "$*" | sed 's/.$/&=/' ;;
    'scontrol create res'*) _slurm_table 'scontrol create reservation' | sed 's/.$/&=/' ;;
    'sacctmgr list') _slurm_table 'sacctmgr show' ;;
    'sacctmgr create') _slurm_table 'sacctmgr add' ;;
    *' '*) _slurm_table "$*" ;;
  esac
}

# It splits the line itself, as bash also splits at `=`. Names from the cluster are never expanded.
_slurm_complete() {
  local line=${COMP_LINE:0:COMP_POINT} words word command operands option='' candidates key=''
  local typed=${line##*[[:space:]]}
  read -ra words <<<"${line%"$typed"}"
  command=${1##*/}
  operands=("$command")
  for word in "${words[@]:1}"; do
    if [[ $option ]]; then
      option=''
    elif [[ $word == -* ]]; then
      option=${_slurm_valued["$command $word"]-}
    else
      operands+=("${word,,}")
    fi
  done
  COMPREPLY=()
  # The rest of the line belongs to the user's program.
  if [[ $command =~ ^s(alloc|batch|run)$ ]] && ((${#operands[@]} > 1)); then return; fi
  if [[ ! $option && $typed == *=* ]]; then
    key=${typed%%=*}= option=${typed%%=*} typed=${typed#*=}
    option=${_slurm_valued["$command $option"]-$option}
  fi
  if [[ "${operands[*]} ${option,,}" == 'scontrol update nodename='*' state' ]]; then
    candidates=$(_slurm_table 'scontrol update nodename= state=')
  elif [[ $command$option == sinfo--nodes ]]; then
    candidates=$(_slurm_values node)
  elif [[ $option ]]; then
    candidates=$(_slurm_values "${option#--}")
  elif [[ $typed == -* ]]; then
    candidates=$(_slurm_table "$command")
  else
    candidates=$(_slurm_operands "${operands[@]}")
  fi
  [[ ${COMP_WORDBREAKS-=} == *=* ]] && key=''
  local last=${typed##*,}
  while IFS= read -r word; do
    if [[ $word && ${word,,} == "${last,,}"* && $word != *[^[:alnum:]_.=+/@-]* ]]; then
      COMPREPLY+=("$key${typed%"$last"}$word")
    fi
  done < <(sort -u <<<"$candidates")
  if [[ ${COMPREPLY[*]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
