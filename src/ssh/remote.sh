#!/bin/sh
# shellcheck disable=SC2154
# Runs on the other host. The lines before it set its variables, and the job as "$@". After it on standard
# input come the job's input and our binary; the stream then stays open, and its end stops the job.

refuse() {
    printf '\n%s %s\n' "$mark" "$*"
    exit 1
}

[ -n "$installed" ] || [ "$(uname -sm)" = "$platform" ] || refuse platform "$(uname -sm)"
parent=${parent:-${TMPDIR:-/tmp}}
folder=$(mktemp -d "$parent/rocectl.XXXXXXXXXX") || refuse storage "$parent"
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# Unlike head, dd never reads past what it was asked for.
dd bs=1 count="$input_bytes" of="$folder/input" 2>/dev/null
[ "$(wc -c <"$folder/input")" -eq "$input_bytes" ] || refuse storage "$parent"

program=${installed:-$folder/rocectl}
if [ -z "$installed" ]; then
    head -c "$binary_bytes" >"$program"
    [ "$(wc -c <"$program")" -eq "$binary_bytes" ] || refuse storage "$parent"
    chmod 700 "$program"
    [ -x "$program" ] || refuse noexec "$parent"
fi
$sudo "$program" --version >/dev/null </dev/null || refuse start "$program"

printf '\n%s running\n' "$mark"
exec 3<&0
$sudo "$program" "$@" <"$folder/input" 3<&- &
job=$!
{
    read -r _ <&3
    # sudo 1.9.9 and earlier pass on no signal that comes from their own process group.
    { [ -n "$sudo" ] && setsid sh -c "kill $job"; } || kill "$job"
} >/dev/null 2>&1 &
watcher=$!
wait "$job"
status=$?
kill "$watcher" 2>/dev/null
exit "$status"
