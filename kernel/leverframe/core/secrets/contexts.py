"""Secrets that only their setting gives away: URLs, headers, options and assignments.

In each pattern the last group to match is the value. See `providers` for what patterns must avoid.
"""

import base64
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from leverframe.core.secrets.plausibility import is_stand_in, looks_random


@dataclass(frozen=True, slots=True)
class Sighting:
    value: bytes
    before: bytes
    """Its line up to the value, as far as a name could reach."""
    after: bytes
    """The next few bytes."""

    @property
    def quoted(self) -> bool:
        return self.before.endswith((b'"', b"'"))


@dataclass(frozen=True, slots=True)
class Setting:
    pattern: str
    judge: Callable[[Sighting], str | None]
    """Names the kind of secret, if the value is one."""
    rest: re.Pattern[bytes] | None = None
    """How the value goes on. A hit is also read backwards, where a counted repeat that can begin
    anywhere would multiply RE2's states, so such a pattern stops at the repeat."""


_QUOTE = r"""\\{0,3}["']"""
_GAP = r"[ \t]{0,40}"
_TEXT = r"""[^\x00-\x20"'`\\]"""
_BARE = r"""[^\x00-\x20"'`\\,;()<>\[\]{}|]"""
_NO_DIGIT = _BARE.replace("[^", "[^0-9", 1)
_OPENS = r"""[^\x00-\x20"'`\\,;()<>\[\]{}|=:]"""
_NAME = (
    r"(?:(?i:secret|token|passw(?:or)?d|passphrase|pwd|[_.-]pass|[_.-]pw|credentials?|_pat|psk|[_\"]auth"
    r"|(?:api|access|secret|private|auth|app|client|master|admin|account|service|session|signing"
    r"|encryption|licen[sc]e|subscription|consumer|preshared)[_. -]?key)|_KEY|_SALT)"
    r"(?i:[_-]?(?:base|value|data|b64|base64|hex|prod|production|live|staging|dev|v?\d))?"
)
_ASSIGNS = rf"(?:{_QUOTE}\]?)?{_GAP}(?:=>|:=|: ?&?[sS]tr(?:ing)? ?=|[=:]){_GAP}"
# The name is one field and the value the next, as in Kubernetes, ECS and .NET settings.
_VALUE_FIELD = rf"(?:{_QUOTE},?)?\s{{1,40}}(?:{_QUOTE})?[vV]alue(?:{_QUOTE})?[:=] ?"
_DEFAULTS_TO = rf"(?:{_QUOTE}[)\]])? (?:\|\||\?\?|or) "
_OPTIONS = r"(?: [\w.=@-]{1,40}){0,8}"

_WORD = re.compile(rb"[\w.-]+")
_AFTER_A_NAME = (b"b", b"str", b"string", b"value", b"key", b"or")
_NOT_SECRET = re.compile(
    rb"(?i)public|publishable|site_?key|(?:next|page|paging|pagination|continuation|cursor|sync"
    rb"|csrf|xsrf|idempotency|request|cancel\w*|change|lock|resume|client|marker|start\w*|update"
    rb"|verification|grant|import|export|action|version|task|delta)[_-]?token"
    rb"|(?:cache|primary|foreign|sort|partition|idempotency|object|s3|gpg|storage|routing)_key"
    rb"|hash|example|dummy|fake|mock|sample|^(?:old)?pwd$"
)
# A resource's name or type, such as an ARN, that happens to hold a secret's word.
_RESOURCE = re.compile(rb"(?:\d:secret:|\w::\w+\W*: \W*)$")
_PASSWORD_NAME = re.compile(rb"(?i)pass(?:w|phrase|[^a-z]|$)|pwd|[_.-]pw|psk$")
_SETS_A_NAME = re.compile(rb"(?i)(?:define|env|environ\.\w+)\(\W+\w+\W+$")
_FOLDER = re.compile(rb"^/?[a-z_-]{3,}/")
_AWS_NAME = re.compile(rb"(?i)aws.?secret|secret.?access.?key")
_REFERENCE = re.compile(
    rb"://|^(?:~|\.{1,2}|[A-Z]:)?/[\w.-]*[a-z]{3}[\w.-]*/|^arn:|^projects/|^[\w.+-]+@[\w-]+\.[a-z]{2,}$"
    rb"|\.(?:pem|key|json|txt|ya?ml|py|js|ts|html|p12|crt)$|^\$(?:2[aby]|argon2|[156y]\$|pbkdf2)"
    rb"|^(?:sha\d+|pbkdf2\w*|md5)[-:$]|^[\^~<>=v]*\d+\.\d+\.|^pk[_.]|^ENC\[|^\d{4}-\d\d-\d\d"
    rb"|^[#.][a-z]+-[a-z-]+$|^\w*\[[a-z-]+=|^0x[0-9a-fA-F]{40}$"  # Selectors, and a wallet.
)
_CODE = re.compile(rb"^[&*!@$:-]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)+[!:]?$")
_VARIABLE_OR_TYPE = re.compile(rb"[A-Za-z]+_\w+|\w+[A-Za-z]|[a-z]+\d")
_PASSWORD_LIKE = re.compile(rb"(?=.*[A-Za-z]{2})(?:.*\d|.*\w[!@#$%^&*]|.*[!@#%^]\w)")


def _url_password(seen: Sighting) -> str | None:
    user = seen.before.rpartition(b"/")[2][:-1]
    # A port, followed by a path or a query that holds an @.
    if re.match(rb"\d+[/?#]|[\[(]", seen.value) or seen.value == user:
        return None
    if re.match(rb"@(?:[\w-]+\.)*example\.", seen.after) and not looks_random(seen.value):
        return None
    return None if is_stand_in(seen.value) else "url-password"


def _header(seen: Sighting) -> str | None:
    if seen.before.lower().endswith(b"basic "):
        with contextlib.suppress(ValueError):
            _, colon, password = base64.b64decode(seen.value, validate=True).partition(b":")
            if colon and password.isascii() and password:
                return None if is_stand_in(password) else "auth-header"
    if is_stand_in(seen.value) or _RESOURCE.search(seen.before):
        return None
    return "auth-header" if looks_random(seen.value) else None


def _in_url(seen: Sighting) -> str | None:
    value = unquote_to_bytes(seen.value)
    # A key can also be an object's name, which goes on with a suffix or has folders.
    is_name = seen.after[:1] == b"." or _FOLDER.search(value)
    return "secret-value" if looks_random(value) and not (is_name or is_stand_in(value)) else None


def _password(seen: Sighting) -> str | None:
    value = seen.value[:256]
    if is_stand_in(value) or _REFERENCE.search(value) or _CODE.match(value):
        return None
    return "password" if _PASSWORD_LIKE.match(value) or looks_random(value) else None


def _name_in(before: bytes) -> bytes:
    words = reversed(_WORD.findall(before))
    return next((word for word in words if word.lower() not in _AFTER_A_NAME), b"")


def _assignment(seen: Sighting) -> str | None:
    value, name = seen.value[:256], _name_in(seen.before)
    if is_stand_in(value) or _NOT_SECRET.search(name) or _RESOURCE.search(seen.before):
        return None
    if len(value) == 40 and _AWS_NAME.search(name):
        return "aws-secret-key"
    is_code = seen.after[:1] in (b"(", b"[") or (_CODE.match(value) and len(value) < 48)
    if (is_code and not seen.quoted) or _REFERENCE.search(value):
        return None
    if _PASSWORD_NAME.search(name[-16:]) and not _may_be_other_text(seen):
        return "password" if _is_password(value, name, seen) else None
    long_enough = len(value) >= (16 if re.search(rb"\d", value) else 24)
    return "secret-value" if long_enough and looks_random(value) else None


def _may_be_other_text(seen: Sighting) -> bool:
    """The first word of a sentence, or the next item of a list."""
    listed = b"," in seen.before[-4:] and not _SETS_A_NAME.search(seen.before)
    return seen.quoted and (seen.after[:1] == b" " or listed)


def _is_password(value: bytes, name: bytes, seen: Sighting) -> bool:
    in_environment = name.isupper() and seen.before.endswith(name + b"=")
    if in_environment and name.endswith(b"PASSWORD") and re.fullmatch(rb"[a-z-]+", value):
        return not re.search(rb"pass|secret|here|test|change", value)
    may_be_a_name = _VARIABLE_OR_TYPE.fullmatch(value) or seen.after[:1] in (b",", b")")
    literal = seen.quoted or in_environment or not may_be_a_name
    return bool(literal and _PASSWORD_LIKE.match(value)) or looks_random(value)


SETTINGS = (
    Setting(
        r""":(?://|\\/\\/)[^\x00-\x20:/"'`<>\[\]]*:"""
        r"""((?:[^\x00-\x20/"'`<>\\]|/[^\x00-\x20/"'`<>\\]){3,})@""",
        _url_password,
    ),
    # The addresses of Go's MySQL driver and of Oracle's, and .pgpass.
    Setting(r""":([^\x00-\x20:"'`\\]{6,})@tcp\(""", _password),
    Setting(r"""oracle:thin:\w{1,40}/([^\x00-\x20:@"'`\\[]{6,})""", _password),
    Setting(rf":[56]432:[\w*-]{{1,40}}:[\w*.-]{{1,40}}:({_TEXT}{{8,}})", _password),
    Setting(r"://([A-Za-z0-9_-]{32,})(?::|:x-oauth-basic)?@(?:git|dev\.azure|bitbucket)", _header),
    Setting(
        rf"(?i:authorization)(?:{_ASSIGNS}|{_QUOTE}, ?)(?:{_QUOTE})?(?:[A-Za-z-]{{3,10}} )?"
        r"([\w.~+/-]{12,}=*)",
        _header,
    ),
    Setting(r"Bearer ([\w.~+/-]{20,}=*)", _header),
    Setting(
        rf"(?i:cookie: (?:[\w.-]{{0,24}}sess\w{{0,8}}|(?:connect\.)?sid)=)({_BARE}{{20,}})", _header
    ),
    # Connection strings, command lines, .netrc, SQL and XML.
    Setting(rf"; ?(?i:password|pwd)=({_OPENS}[^\x00-\x20;\"'`\\]{{5,}})", _password),
    Setting(
        rf" (?:-u|--user)[ =][\"']?[\w.@-]{{1,64}}:([^\x00-\x20\"'`\\0-9]{_TEXT}{{7,}})", _password
    ),
    Setting(
        rf"(?:--password|sshpass -p|requirepass|masterauth|(?:docker|podman) login{_OPTIONS} -p"
        rf"|redis-cli{_OPTIONS} -a|login {_TEXT}{{1,64}}\s{{1,9}}password) "
        rf"[\"']?({_OPENS}{_TEXT}{{7,}})",
        _password,
    ),
    Setting(
        rf"mysql(?:dump|admin)?{_OPTIONS} -p[\"']?({_OPENS}{_TEXT}{{7,}})",
        _password,
    ),
    Setting(r"(?:IDENTIFIED BY|PASSWORD) '([^\x00-\x20']{8,})'", _password),
    Setting("密码(?:是|:|\uff1a) ?([A-Za-z0-9_!@#$%^&*.+-]{8,})", _password),
    Setting(r"<(?i:password)>([^\x00-\x20<]{8,})</", _password),
    Setting(rf"--(?:token|api-key|secret|client-secret) [\"']?({_OPENS}{_BARE}{{15,}})", _header),
    Setting(
        rf"{_NAME}(?:{_ASSIGNS}b?|{_QUOTE}, ?|{_VALUE_FIELD}|{_DEFAULTS_TO})"
        rf"{_QUOTE}({_TEXT}{{8,}})",
        _assignment,
    ),
    Setting(
        rf"(?:ENV|setenv|set(?: -g?x)?) [\w.]{{0,40}}{_NAME} [\"']?({_OPENS}{_BARE}{{7,}})",
        _assignment,
    ),
    Setting(
        rf"(?:SECRET|TOKEN|PASSWORD|PASS|_KEY)=({_OPENS}[^\x00-\x20\"'`\\;]{{7,}})", _assignment
    ),
    Setting(rf"[?&][\w-]{{0,24}}{_NAME}=([\w.~%+/=-]{{8,}})", _assignment),
    # A signed link opens its object to anyone, and these short names mean a key only in a URL.
    Setting(r"[?&](?i:(?:x-(?:amz|goog)-)?signature|sig|key|auth)=([\w%+/=-]{20,})", _in_url),
    # Asking for a digit, or for many letters, passes over nearly all code without leaving RE2.
    Setting(
        rf"{_NAME}(?:{_ASSIGNS}|\s{{1,40}}value: )"
        rf"((?:{_OPENS}{_NO_DIGIT}{{0,40}})?\d|[A-Za-z]{{20}})",
        _assignment,
        rest=re.compile(rf"{_BARE}*".encode()),
    ),
)
