# Sourced by the entry for AfterModel, with the state folder as its argument.
#
# Gemini CLI runs that entry for each streamed chunk, and waits for it. So a chunk is only put
# aside, and the client is started once, for the last, with the others as its member `earlier`.
# Where the response begins in the payload tells apart requests that stream side by side.

last=$(cd "$1" && LC_ALL=C exec awk -v process="$PPID" '
{
    at = index($0, ",\"llm_response\":{")
    response = substr($0, at)
    file = "chunks-" process "-" at
}
at && !index(response, "\"finishReason\":\"") && match($0, /"timestamp":"[^"]*"/) {
    print "{" substr($0, RSTART, RLENGTH) response >>file
    next
}
{
    while ((getline chunk <file) > 0) earlier = earlier (earlier ? "," : "") chunk
    print (earlier ? "{\"earlier\":[" earlier "]," substr($0, 2) : $0)
    # Also those of responses that were interrupted.
    spent = "\\( -name " file " -o -name \"chunks-*\" -mmin +10 \\)"
    if (earlier) system("find . -maxdepth 1 " spent " -delete")
}') || return 0
[ -n "$last" ] || exit 0
exec <<<"$last"
