# Leverframe's shell prefix for Claude Code. `leverframe disconnect claude` takes it out of use.
#
# No hook can replace what a failed command printed, and after a timeout Claude Code reads the
# output without waiting. So a command writes to a nameless file, and its output is passed on from
# there: as it is if the command soon succeeds, since a hook then redacts it, and otherwise through
# the relay. Set above: $launcher, and $inherited, the prefix that the user's environment had.

next=${LEVERFRAME_NEXT_SHELL_PREFIX:-$inherited}
case $1 in
*'pwd -P >|'*) run=("${SHELL:-$BASH}" -c) ;;
*) # A hook or an MCP server. Only hooks are given the pid, and they are written for sh.
    launcher=
    if [ -n "$CLAUDE_PID" ]; then run=(/bin/sh -c); else run=("$BASH" -c); fi ;;
esac
case $next in
'' | */leverframe-shell) ;;
*' -'*) run=("${next% -*}") && eval "run+=(-${next##* -})" ;; # As Claude Code splits a prefix.
*) run=("$next") ;;
esac

# Claude Code believes whatever answers on the port. With the kernel down, that is someone else.
state=${launcher%/*}
if [ -r "$launcher" ] && { read -r pid <"$state/kernel.lock"; read -r port <"$state/port"; [ "$port" ] &&
    { [ ! -S "$state/hook.sock" ] || [ -d /proc/self -a ! -d "/proc/$pid" ]; } &&
    (: <"/dev/tcp/127.0.0.1/$port"); } 2>/dev/null; then
    echo "Leverframe did not run this: its kernel is down, and another program has its port $port." \
        'The user can run `leverframe doctor`.' >&2
    exit 126
fi

[ -r "$launcher" ] && spool=$(mktemp "${TMPDIR:-/tmp}/leverframe.XXXXXX" 2>/dev/null) ||
    exec "${run[@]}" "$1"
exec 7>&2 8>>"$spool" 9<>"$spool"
rm -f "$spool"
# Where the two streams are apart, as under the Monitor tool, no hook ever sees the output.
if [ -f /dev/fd/1 ]; then exec 7>&8; hooked=1; else hooked=; fi
if ((BASH_VERSINFO > 3)); then soon=0.3; else soon=1; fi

{
    "${run[@]}" "$1" >&8 2>&7 7>&- 8>&- 9>&-
    status=$?
    trap '' PIPE
    echo $status
    exit $status
} 2>/dev/null | {
    [ "$hooked" ] && read -r -t $soon status && [ "$status" = 0 ] && exec cat <&9
    leverframe_client=relay
    . "$launcher"
    # The launcher returns only if the install is gone.
    read -r _
    exec cat <&9
}
exit "${PIPESTATUS[0]}"
