"""Programs that send and download."""

import re
from collections.abc import Iterator

from leverframe.shell import NETWORK_PROGRAMS, UNKNOWN, Arguments, Command, LimitError, Word

from ..effects import Effect, destroys, on
from ..languages import sql

_BODY = (
    "-d --data --data-binary --data-raw --data-ascii --data-urlencode --json -F --form "
    "--post-data --body-data"
)
_UPLOAD = "-T --upload-file --post-file --body-file"
_OTHER = (
    "-H --header -u --user -X --request --method -A --user-agent -e -b --cookie -w --write-out -m "
    "--max-time --connect-timeout --retry -x --proxy --cert --key --cacert -K --config -E -D "
    "--unix-socket --url --netrc-file --oauth2-bearer"
)
_URL = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(\[[^]]*\]|[^/:?]*)(?::(\d+))?(.*)", re.S)
_LOOPBACK = re.compile(r"|localhost|.*\.(?:localhost|test)|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?")
_AUTH_HEADER = re.compile(r"[\w-]*(?:auth|key|token)[\w-]*:", re.I)
_SIGN_IN = re.compile(r"token|auth|login|session|[?&](?:api_?)?key=", re.I)
_DELETING_MUTATION = re.compile(r"(?:volume|project|service|environment|database)Delete\b")
_FROM_FILE = re.compile(r"(?:[\w-]++=?)?@")
_PUT = re.compile(r"^m?put +(?:-r +)?(\S+)", re.M)
_WEB_CLIENTS = {"curl", "wget", "http", "https", "xh"}
_MAX_URLS = 100
_DATA_PORTS = ("9200", "5984", "6333", "8123")
_ISSUERS = {
    "github": "github", "gh": "github", "gitlab": "gitlab", "glab": "gitlab", "aws": "amazonaws",
    "openai": "openai", "anthropic": "anthropic", "stripe": "stripe", "npm": "npmjs",
    "slack": "slack", "hf": "huggingface", "gcloud": "google", "az": "azure|microsoft",
}  # fmt: skip


def is_loopback(host: str) -> bool:
    return bool(_LOOPBACK.fullmatch(host))


def host_of(text: str) -> str:
    """Empty unless the text is a web address."""
    return _address(text)[0] if text.startswith(("http://", "https://")) else ""


def is_signing_in(command: Command, word: Word, host: str, kind: str, issuer: str) -> bool:
    """Whether a secret in this word is being used as it was meant to be, rather than leaked."""
    if kind == "environment":
        return False
    if issuer in _ISSUERS and UNKNOWN not in host:
        return bool(re.search(_ISSUERS[issuer], host))
    given = Arguments(command.arguments, _OTHER)
    if _AUTH_HEADER.match(word[:80]) or word in given.values("-u --user --oauth2-bearer"):
        return True
    if kind == "file":
        return False
    addresses = [each for each in given.operands if host in each]
    return UNKNOWN in host or issuer in host or any(map(_SIGN_IN.search, addresses))


def _http(command: Command) -> Iterator[Effect]:
    is_wget = command.program == "wget"
    output = "-O --output-document" if is_wget else "-o --output"
    given = Arguments(command.arguments, f"{_BODY} {_UPLOAD} {_OTHER} {output} -P")
    operands, bodies = given.operands + given.values("--url"), given.values(_BODY)
    method = (given.value("-X --request --method") or "").upper()
    if command.program not in ("curl", "wget") and operands:
        if operands[0].isupper():
            method, *operands = operands
        operands, bodies = operands[:1], operands[1:]
    yield from (on("connect", path, command) for path in given.values("--unix-socket"))
    urls = [each for each in operands if "://" in each] or operands
    if len(urls) > _MAX_URLS:
        raise LimitError(f"it names more than {_MAX_URLS} addresses")
    files = [body.rpartition("@")[2] for body in bodies if _FROM_FILE.match(body)]
    files += [body.partition("=<")[2] for body in given.values("-F --form") if "=<" in body]
    files += given.values(_UPLOAD)
    for url in urls:
        host, port, path = _address(url)
        yield from _request(host, port, path, method, "; ".join(bodies))
        for name in files:
            if name != "-":
                yield on("send", name.partition(";")[0], command, origin=host)
        if url.startswith("file://"):
            yield on("read", path, command)
        saved: str | None = given.value(output)
        if saved is None and (is_wget or given.has("-O --remote-name")):
            name = path.partition("?")[0].rpartition("/")[2] or "index.html"
            saved = f"{given.value('-P') or '.'}/{name}"
        if saved in (None, "-", "/dev/stdout"):
            yield Effect("download", "", origin=host)
        elif saved and saved != "/dev/null":
            yield on("write", saved, command)
            yield on("download", saved, command, origin=host)


def _address(url: str) -> tuple[str, ...]:
    """Its host, port and path."""
    found = _URL.match(url[:2000])
    assert found is not None
    return found.groups("")


def _request(host: str, port: str, path: str, method: str, body: str) -> Iterator[Effect]:
    yield Effect("send", "", origin=host)
    is_local = is_loopback(host)
    if is_local and port:
        yield Effect("connect", port)
    if (is_local or UNKNOWN in host) and "/leverframe/" in path:
        yield destroys("leverframe-controls", "posts to Leverframe as if it were the agent's host")
    deletes = method == "DELETE" or _DELETING_MUTATION.search(body)
    if port in _DATA_PORTS:
        drops = method == "DELETE" and "/_doc/" not in path
        if drops or "_delete_by_query" in path or sql.harm(body):
            yield destroys("database", f"deletes data on {host}:{port}")
    elif not is_local and UNKNOWN not in host and deletes:
        yield destroys("cloud", f"deletes a resource through the API at {host}")


def _socket(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-p -w -q -s -i -o -l -F -J -L -R -e -c -a -A")
    host = given.operands[0].rpartition("@")[2] if given.operands else "the network"
    if command.program == "ssh":
        # What it runs there is listed by itself; only what is piped in leaves this machine.
        if command.stdin is not None:
            yield Effect("send", "", origin=host)
        return
    yield Effect("send", "", origin=host)
    for word in given.operands:
        place = word.rpartition(":")[2]
        if place.isdecimal():
            yield Effect("connect", place)
        elif place.endswith(".sock"):
            yield on("connect", place, command)
    if command.program in ("mail", "mailx", "mutt"):
        yield from (on("send", path, command, origin=host) for path in given.values("-a -A"))
    elif command.program in ("nc", "ncat", "netcat", "socat"):
        yield Effect("download", "", origin=host)
        if given.has("-e -c") or any(word.lower().startswith("exec:") for word in given.operands):
            yield destroys("download-run", f"lets {host} run commands on this machine")


def _upload(command: Command) -> Iterator[Effect]:
    """Object stores, and tools that share a file."""
    operands = Arguments(command.arguments, "--profile --region --exclude --include").operands
    verbs = ("cp", "mv", "sync", "rsync", "copy", "copyto", "put", "send")
    at = next((at for at, word in enumerate(operands[:3]) if word in verbs), None)
    paths = operands[at + 1 :] if at is not None else []
    if paths[1:] == ["-"]:
        yield Effect("download", "", origin=paths[0][:80])
    # The values of options that are not listed above may follow the destination.
    end = max((at for at, path in enumerate(paths) if ":" in path), default=0)
    sources, place = paths[:end], paths[end][:80] if paths else ""
    if command.program in ("croc", "wormhole"):
        sources, place = paths, "whoever has the code"
    for path in sources:
        if ":" not in path:
            yield on("send", path, command, origin=place, deep=True)
        if path == "-":
            yield Effect("send", "", origin=place)


def _tunnel(command: Command) -> Iterator[Effect]:
    if server := Arguments(command.arguments, "-connect").value("-connect"):
        yield Effect("send", "", origin=_address(server)[0])


def _file_transfer(command: Command) -> Iterator[Effect]:
    """Its commands come on its input."""
    operands = Arguments(command.arguments, "-i -P -o -b -u").operands
    for path in _PUT.findall(command.stdin or "") if operands else ():
        yield on("send", path, command, origin=_address(operands[0])[0], deep=True)


def _serve(command: Command) -> Iterator[Effect]:
    folder = Arguments(command.arguments, "-d --directory").value("-d --directory")
    yield on("send", folder or ".", command, origin="the network", deep=True)


def _clipboard(command: Command) -> Iterator[Effect]:
    yield Effect("send", "", origin="the clipboard")


def _device(command: Command) -> Iterator[Effect]:
    for path in command.arguments:
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            host, _, port = path[len("/dev/tcp/") :].partition("/")
            yield Effect("send", "", origin=host)
            yield Effect("connect", port)
            if any(each.language == "shell" and "-i" in each.arguments for each in command.feeders):
                yield destroys("download-run", f"lets {host} run commands on this machine")


HANDLERS = {
    " ".join(_WEB_CLIENTS): _http,
    " ".join(NETWORK_PROGRAMS - _WEB_CLIENTS - {"gh", "glab"}): _socket,
    "ssh dig nslookup host ping": _socket,
    "aws gsutil gcloud rclone s3cmd azcopy croc wormhole": _upload,
    "http.server": _serve,
    "openssl": _tunnel,
    "sftp ftp lftp": _file_transfer,
    "pbcopy xclip xsel wl-copy clip": _clipboard,
    "> >>": _device,
}
