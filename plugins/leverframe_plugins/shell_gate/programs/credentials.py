"""Commands that print a secret."""

from collections.abc import Iterator

from leverframe.shell import Arguments, Command

from .. import names
from ..effects import Effect, on
from .phrases import Row


def _prints(programs: str, what: str, *phrases: str) -> Row:
    return Row(programs, "secret-read", what, *phrases)


_TOKEN, _STORED = "an access token", "a stored secret"
ROWS = (
    _prints("gh glab", _TOKEN, "auth token", "auth status -t|--show-token", "config get *token"),
    _prints("git", _TOKEN, "credential fill", "credential-* get"),
    _prints("gcloud", _TOKEN, "auth ... print-*-token", "secrets versions access"),
    _prints("az", _TOKEN, "account get-access-token", "keyvault secret show|download",
            "... keys list", "... credential show", "... show-connection-string"),
    _prints("aws", _STORED, "configure get *secret*|*token*", "configure export-credentials",
            "secretsmanager get-secret-value|batch-get-secret-value",
            "ssm get-parameter* --with-decryption", "sts get-session-token|assume-role",
            "ecr get-login*", "iam create-access-key", "* get-authorization-token|get-token"),
    _prints("kubectl oc", _STORED, "config view --raw|--flatten", "create token", "whoami -t",
            "get secret|secrets|secret/* -o|--output|-oyaml|-ojson|-ojsonpath|--template "
            "!name|wide|*metadata*"),
    _prints("vault bao", _STORED, "kv get", "read *secret*|*cred*|kv/*",
            "print token", "token create"),
    _prints("op", _STORED, "read", "item get --reveal|--fields", "document get"),
    _prints("bw lpass pass gopass", _STORED, "get|show|export", "*/*"),
    _prints("security", _STORED, "find-*-password -w|-g", "dump-keychain|export"),
    _prints("secret-tool keyring", _STORED, "lookup|search|get"),
    _prints("doppler infisical", _STORED, "secrets !set|delete|upload|--only-names", "export"),
    _prints("heroku", _STORED, "auth:token|config|pg:credentials:url",
            "config:get *KEY*|*SECRET*|*TOKEN*|*_URL"),
    _prints("fly flyctl", _TOKEN, "auth token", "tokens create"),
    _prints("railway", _STORED, "variables !--set"),
    _prints("netlify", _STORED, "env:get|env:list"),
    _prints("npm pnpm yarn", _TOKEN, "config get *_auth*|*AuthToken", "token create"),
    _prints("gpg gpg2", "a private key",
            "--export-secret-keys|--export-secret-key|--export-secret-subkeys"),
    _prints("dotenv dotenvx", _STORED, "list|get"),
    _prints("sops", _STORED, "-d|--decrypt", "decrypt"),
    _prints("ansible-vault", _STORED, "view"),
    _prints("rails", _STORED, "credentials:show"),
    _prints("pulumi", _STORED, "--show-secrets"),
    _prints("terraform tofu", _STORED, "state pull",
            "output *password*|*secret*|*token* -raw|-json"),
    _prints("docker-credential-desktop docker-credential-osxkeychain", _TOKEN, "get"),
)  # fmt: skip


def _variables(command: Command) -> Iterator[Effect]:
    if command.wraps or (command.machine and command.machine.fresh):
        return
    given = Arguments(command.arguments, "-u")
    if command.program == "printenv" or given.has("-p"):
        for name in filter(names.is_secret_variable, given.operands):
            yield Effect("reveal", f"${name}", detail=name.partition("_")[0].lower())
    listing = () if command.program == "set" else ("-p", "-x", "-0")
    if all(word in listing for word in command.arguments):
        yield Effect("reveal", "")


def _openssl(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-in -out")
    if command.arguments[:1] in (("rsa",), ("pkey",), ("ec",), ("pkcs12",), ("base64",), ("enc",)):
        is_silent = "-noout" in command.arguments and "-text" not in command.arguments
        if not (is_silent or "-pubout" in command.arguments or given.has("-out")):
            yield from (on("read", path, command) for path in given.values("-in"))


HANDLERS = {"env printenv export set declare typeset": _variables, "openssl": _openssl}
