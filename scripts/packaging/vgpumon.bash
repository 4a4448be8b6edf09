# shellcheck shell=bash
# Completion for vgpumon. It works with or without the bash-completion package.

# From the program's own help.
_vgpumon_options() {
	"${1/#\~\//$HOME/}" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p'
}

# The words that --rules takes, from the program's own list: NAME, -NAME and NAME.SETTING=.
_vgpumon_rules() {
	echo all -all
	"${1/#\~\//$HOME/}" --list-rules 2>/dev/null | awk '/^[a-z]/ {
		print $1, "-" $1
		for (i = 4; i <= NF; i++)
			print $1 "." substr($i, 1, index($i, "="))
	}'
}

# compgen -W expands its words, so names with any other characters are left out.
_vgpumon_processes() {
	grep -shxE '[[:alnum:]_.+-]+' /proc/[0-9]*/comm
}

# _vgpumon_list WORDS TYPED: completes the last item of a list with commas.
_vgpumon_list() {
	local last=${2##*,} earlier=${2%"${2##*,}"}

	# Bash replaces only what follows the last "=".
	mapfile -t COMPREPLY < <(compgen -P "${earlier##*=}" -W "$1" -- "$last")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

_vgpumon_command() {
	local i=1

	while [[ ${COMP_WORDS[i]} != -- ]]; do
		((i++))
	done
	if declare -F _command_offset >/dev/null; then
		_command_offset $((i + 1))
	elif ((COMP_CWORD == i + 1)); then
		mapfile -t COMPREPLY < <(compgen -c -- "$1")
	else
		compopt -o default 2>/dev/null
	fi
}

_vgpumon() {
	local line=${COMP_LINE:0:COMP_POINT} words option typed

	# COMP_WORDS is split at each "=", which the values of --rules contain.
	typed=${line##*[[:space:]]}
	read -ra words <<<"${line%"$typed"}"
	option=${words[-1]}
	if [[ $typed == --*=* ]]; then
		option=${typed%%=*} typed=${typed#*=}
	fi

	COMPREPLY=()
	if [[ " ${words[*]} " == *" -- "* ]]; then
		_vgpumon_command "$typed"
		return
	fi
	case $option in
	--interval | --window | --duration | --from | --to | --top | --tolerance | --buffer) ;;
	--rules) _vgpumon_list "$(_vgpumon_rules "$1")" "$typed" ;;
	--metatrace) _vgpumon_list "all reader decode trackers rules output" "$typed" ;;
	--fail-on) mapfile -t COMPREPLY < <(compgen -W "error warning advice" -- "$typed") ;;
	--process) mapfile -t COMPREPLY < <(compgen -W "$(_vgpumon_processes)" -- "$typed") ;;
	--flight) compopt -o dirnames 2>/dev/null ;;
	*)
		if [[ $typed == -* ]]; then
			mapfile -t COMPREPLY < <(compgen -W "$(_vgpumon_options "$1")" -- "$typed")
		else
			compopt -o default 2>/dev/null
		fi
		;;
	esac
	return 0
}

complete -F _vgpumon vgpumon
