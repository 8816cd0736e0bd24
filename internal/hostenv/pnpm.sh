# This script stands in front of pnpm in the jail. Where commands cannot write the user's store, it runs
# pnpm with a private one. node_modules names that store only while pnpm is installing.

# The real program is the next one of this name on the PATH.
program=
rest=$PATH:
while [ -n "$rest" ] && [ -z "$program" ]; do
	candidate=${rest%%:*}/${0##*/}
	rest=${rest#*:}
	if [ -f "$candidate" ] && [ -x "$candidate" ] && ! [ "$candidate" -ef "$0" ]; then
		program=$candidate
	fi
done
if [ -z "$program" ]; then
	echo "${0##*/}: command not found" >&2
	exit 127
fi

is_pnpm= installs= dir=. previous=
case ${0##*/} in pn*) is_pnpm=yes ;; esac
for argument; do
	case $previous in -C | --dir | --prefix) dir=$argument ;; esac
	case $argument in
	pnpm | pnpm@*) is_pnpm=yes ;;
	--dir=* | --prefix=*) dir=${argument#*=} ;;
	-- | run | exec | dlx) [ -z "$is_pnpm" ] || break ;;
	add | i | install | it | install-test | ci | clean-install | rm | remove | un | uninstall | up | update | \
		upgrade | dedupe | prune | rb | rebuild | ln | link | unlink | import | fetch | deploy | approve-builds | \
		patch | patch-commit | patch-remove) installs=yes ;;
	esac
	previous=$argument
done
[ -n "$is_pnpm" ] || exec "$program" "$@"

# Without this, pnpm 12 keeps its locks in /tmp, whatever TMPDIR says.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-$TMPDIR}"

# Only a write can tell, since access(2) does not know what the jail refuses.
if probe=$(mkdir -p "$user_store" 2>/dev/null && mktemp "$user_store/probe.XXXXXX" 2>/dev/null); then
	rm -f "$probe"
	exec "$program" "$@"
fi

# nearest NAME prints the nearest folder, from dir upwards, that has a file NAME.
nearest() (
	CDPATH= cd -P -- "$dir" 2>/dev/null || exit
	until [ -f "$1" ]; do
		[ "$PWD" != / ] && cd .. || exit
	done
	pwd
)
project=$(nearest pnpm-workspace.yaml || nearest package.json || pwd)
if grep -Eqs '^(store-dir|storeDir)' "$project/.npmrc" "$project/pnpm-workspace.yaml"; then
	exec "$program" "$@"
fi

export npm_config_store_dir="$own_store" pnpm_config_store_dir="$own_store"
if [ -z "$installs" ]; then
	# pnpm would otherwise install before it runs a script, and record the private store.
	export pnpm_config_verify_deps_before_run="${pnpm_config_verify_deps_before_run:-false}"
	exec "$program" "$@"
fi

# rename_store OLD NEW changes the store that the project's node_modules folders name.
rename_store() {
	find "$project/." -name '.?*' -prune -o -name node_modules -prune -print 2>/dev/null | while IFS= read -r modules; do
		for file in "$modules/.modules.yaml" "$modules"/.pnpm-workspace-state*.json; do
			grep -Fqs -- "$1" "$file" || continue
			old=$1 new=$2 awk '
				/storeDir/ && (i = index($0, ENVIRON["old"])) {
					$0 = substr($0, 1, i - 1) ENVIRON["new"] substr($0, i + length(ENVIRON["old"]))
				}
				{ print }' <"$file" >"$file.$$" && mv -f "$file.$$" "$file"
		done
	done
}
trap 'rename_store "$own_store" "$user_store"' EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
rename_store "$user_store" "$own_store"
"$program" "$@"
