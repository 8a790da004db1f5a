"""Where a call would send the secrets that are written in it."""

import re
from collections.abc import Iterator, Sequence

from leverframe import Context, Secret, ToolCall
from leverframe.shell import Arguments, Command, ShellError

from .destinations import UNKNOWN_PLACE, Place, Trust
from .flow import Flow

_URL = re.compile(r"""\b(?:https?|wss?|ftps?)://[^\s"'`<>]+""")
_USES_NETWORK = re.compile(
    r"\b(?:requests|httpx|aiohttp|urllib3?|urlopen|axios|fetch|socket|smtplib|https?\.(?:get|client"
    r"|request)|require\(.(?:node:)?(?:https?|net).\)|Net::HTTP|LWP|curl_init|base_?url)\b",
    re.IGNORECASE,
)
# For each program, the options that take a value. Every other operand is an address.
_CLIENTS = {
    "curl": "-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z --aws-sigv4 "
    "--cacert --cert --config --connect-timeout --connect-to --cookie --cookie-jar --data "
    "--data-ascii --data-binary --data-raw --data-urlencode --dump-header --form --form-string "
    "--header --json --key --limit-rate --max-redirs --max-time --oauth2-bearer --output "
    "--output-dir --proto --proxy --proxy-user --range --referer --request --resolve --retry "
    "--retry-delay --retry-max-time --unix-socket --upload-file --url --url-query --user "
    "--user-agent --write-out",
    "wget": "-a -e -i -o -O -P -t -T -U --body-data --body-file --header --http-password "
    "--http-user --method --output-document --password --post-data --post-file --timeout --tries "
    "--user --user-agent",
}
# Only the first operand is the address.
_ONE_ADDRESS = {
    **dict.fromkeys(("http", "https", "xh", "xhs"), "-a -A -o --auth --auth-type --raw --session"),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet"), "-i -p -q -s -w -x"),
    **dict.fromkeys(("grpcurl", "websocat", "wscat"), "-d -H -x -proto -import-path"),
    **dict.fromkeys(("ftp", "lftp", "tftp", "whois"), "-e -u"),
}
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -P -p -R -S -W"
_LOOKUPS = ("dig", "nslookup", "host", "ping", "traceroute", "drill")
_MAILERS = ("mail", "mailx", "mutt", "sendmail", "msmtp", "swaks")
_FETCH_URLS = ("pip", "uv", "npm", "pnpm", "yarn", "twine", "aria2c", "lynx", "open", "xdg-open")
_GIT_TRANSFERS = frozenset({"clone", "fetch", "pull", "push", "ls-remote"})
_PUBLISHING = ("issue", "pr", "mr", "gist", "snippet", "release")


def deliveries(
    call: ToolCall, secrets: Sequence[Secret], ctx: Context
) -> Iterator[tuple[Secret, Place]]:
    for text, places in _routes(call, ctx):
        for secret in secrets:
            if text is None or secret.value in text:
                yield from ((secret, _without(place, secret)) for place in places)


def is_served(call: ToolCall) -> bool:
    """An MCP server gets all of a call, even one that is known to write a file or run a command."""
    return call.name.startswith("mcp__")


def _routes(call: ToolCall, ctx: Context) -> Iterator[tuple[str | None, list[Place]]]:
    """What is sent, with `None` for all of the call, and where it goes."""
    if call.kind == "fetch" and "url" not in call.args and "prompt" in call.args:
        # The addresses are in the prompt, and the rest of it goes to the service that reads them.
        prompt = str(call.args["prompt"])
        yield from ((url, [Place.at(url)]) for url in _URL.findall(prompt))
        yield _URL.sub("", prompt), _tool_places(call)
        return
    if call.kind != "shell" or is_served(call):
        yield None, _tool_places(call)
    if call.kind != "shell":
        return
    try:
        flow = Flow(call, ctx)
    except ShellError:
        yield None, [UNKNOWN_PLACE]
        return
    for command in flow.commands:
        if places := _places(command):
            # A line break in a key can be spelled in too many ways to look for its value.
            text = flow.reaching(command, with_env=bool(command.language))
            yield None if "PRIVATE KEY" in text else text, places


def _without(place: Place, secret: Secret) -> Place:
    """A secret in a host's name goes to every resolver on the way, and must not be quoted."""
    return Place("a name server") if secret.value.lower() in place.host else place


def _tool_places(call: ToolCall) -> list[Place]:
    url = call.args.get("url")
    if isinstance(url, str):
        return [Place.at(url)]
    if call.kind == "fetch":
        return [Place("a web service")]
    behind = "code" if call.kind == "other" else "server"
    return [Place(f"the {behind} behind {call.name}", otherwise=Trust.UNSURE)]


def _places(command: Command) -> list[Place]:
    program, words = command.program, command.arguments
    if program in _CLIENTS:
        given = Arguments(words, _CLIENTS[program])
        addresses = [*given.operands, *given.values("--url -x --proxy")]
        rerouted = given.has("--connect-to --resolve -K --config") or not addresses
        return [*map(Place.at, addresses), *[UNKNOWN_PLACE] * rerouted]
    if program in _ONE_ADDRESS:
        operands = Arguments(words, _ONE_ADDRESS[program]).operands
        first = next((word for word in operands if not re.fullmatch(r"[A-Z]+|\d+", word)), None)
        return [Place.at(re.sub(r"^:", "localhost:", first))] if first else []
    if program in ("ssh", "scp", "sftp", "rsync"):
        operands = Arguments(words, _SSH_VALUED, in_order=program == "ssh").operands
        remote = operands[:1] if program in ("ssh", "sftp") else [w for w in operands if ":" in w]
        return [Place.at(word.partition(":")[0], Trust.UNSURE) for word in remote]
    if program in _LOOKUPS:
        return [Place("a name server")]
    if program in _MAILERS:
        return [Place("a mailbox")]
    if program in ("gh", "glab") and words[:1] and words[0] in _PUBLISHING:
        return [Place("a page that others can read")]
    return _named_places(command)


def _named_places(command: Command) -> list[Place]:
    """For programs that send only where their words spell out an address."""
    program, line = command.program, " ".join(command.arguments)
    transfers = program == "git" and not _GIT_TRANSFERS.isdisjoint(command.arguments)
    if transfers or (program in _FETCH_URLS and not command.wraps):
        return [Place.at(url) for url in _URL.findall(line)]
    if program in ("docker", "podman") and command.arguments[:1] == ("login",):
        registries = Arguments(command.arguments[1:], "-u -p --username --password").operands
        return [Place.at(registries[0] if registries else "docker.io")]
    if program in ("socat", "openssl", ">", ">>"):
        found = re.findall(
            r"(?i)(?:/dev/(?:tcp|udp)/|\b(?:tcp|udp|ssl|openssl)\d?:|-connect )(\S+)", line
        )
        return [Place.at(address) for address in found]
    if program in ("aws", "gsutil", "gcloud", "rclone") and (
        found := re.findall(r"\b(?:s3|gs)://[\w.-]+", line)
    ):
        return [Place(found[-1], otherwise=Trust.UNSURE)]
    if command.code and command.language != "shell" and _USES_NETWORK.search(command.code):
        return [Place.at(url) for url in _URL.findall(command.code)] or [UNKNOWN_PLACE]
    return []
