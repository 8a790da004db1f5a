"""Secrets that only their setting gives away: URLs, headers, options and assignments.

In each pattern the last group to match is the value. See `providers` for what patterns must avoid.
"""

import base64
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from leverframe.core.secrets.plausibility import is_stand_in, looks_random


@dataclass(frozen=True, slots=True)
class Sighting:
    value: bytes
    before: bytes
    """Its line up to the value, as far as a name could reach."""
    after: bytes
    """The next few bytes."""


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
    r"(?:(?i:secret|token|passw(?:or)?d|passphrase|pwd|[_.-]pass|[_.-]pw|credentials?|_pat|[_\"]auth"
    r"|(?:api|access|secret|private|auth|app|client|master|admin|account|service|session|signing"
    r"|encryption|licen[sc]e|subscription|consumer|preshared)[_. -]?key)|_KEY|_SALT)"
    r"(?i:[_-]?(?:base|value|data|b64|base64|hex|prod|production|live|staging|dev|v?\d))?"
)
_ASSIGNS = rf"(?:{_QUOTE}\]?)?{_GAP}(?:=>|:=|: ?&?[sS]tr(?:ing)? ?=|[=:]){_GAP}"

_WORD = re.compile(rb"[\w.-]+")
_AFTER_A_NAME = (b"b", b"str", b"string", b"value", b"key")
_NOT_SECRET = re.compile(
    rb"(?i)public|publishable|site_?key|(?:next|page|paging|pagination|continuation|cursor|sync"
    rb"|csrf|xsrf|idempotency|request|cancel\w*|change|lock|resume|client|marker|start\w*|update"
    rb"|verification|grant|import|export|action|version|task|delta)[_-]?token"
    rb"|(?:cache|primary|foreign|sort|partition|idempotency|object|s3|gpg|storage|routing)_key"
    rb"|hash|example|dummy|fake|mock|sample|^(?:old)?pwd$"
)
# A resource's name or type, such as an ARN, that happens to hold a secret's word.
_RESOURCE = re.compile(rb"(?:\d:secret:|\w::\w+\W*: \W*)$")
_PASSWORD_NAME = re.compile(rb"(?i)pass|pwd|[_.-]pw")
_AWS_NAME = re.compile(rb"(?i)aws.?secret|secret.?access.?key")
_REFERENCE = re.compile(
    rb"://|^(?:~|\.{1,2}|[A-Z]:)?/[\w.-]*[a-z]{3}[\w.-]*/|^arn:|^projects/|^[\w.+-]+@[\w-]+\.[a-z]{2,}$"
    rb"|\.(?:pem|key|json|txt|ya?ml|py|js|ts|html|p12|crt)$|^\$(?:2[aby]|argon2|[156y]\$|pbkdf2)"
    rb"|^(?:sha\d+|pbkdf2\w*|md5)[-:$]|^[\^~<>=v]*\d+\.\d+\.|^pk[_.]|^ENC\[|^\d{4}-\d\d-\d\d"
)
_CODE = re.compile(rb"^[&*!@$:-]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)+[!:]?$")
_PASSWORD_LIKE = re.compile(rb"(?=.*[A-Za-z]{2})(?:.*\d|.*\w[!@#$%^&*]|.*[!@#%^]\w)")


def _url_password(seen: Sighting) -> str | None:
    user = seen.before.rpartition(b"//")[2][:-1]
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
    if _NOT_SECRET.search(name) or _RESOURCE.search(seen.before):
        return None
    if _AWS_NAME.search(name) and len(value) == 40 and not is_stand_in(value):
        return "aws-secret-key"
    quoted = seen.before.endswith((b'"', b"'"))
    variable = name.isupper() and seen.before.endswith(name + b"=")
    random = looks_random(value)
    if not quoted and (seen.after[:1] in (b"(", b"[") or (_CODE.match(value) and len(value) < 48)):
        return None
    if is_stand_in(value) or _REFERENCE.search(value):
        return None
    # The first word of a sentence, or the next item of a list.
    doubtful = quoted and (seen.after[:1] == b" " or b"," in seen.before[-4:])
    if doubtful or not _PASSWORD_NAME.search(name[-16:]):
        long_enough = len(value) >= (16 if re.search(rb"\d", value) else 24)
        return "secret-value" if random and long_enough else None
    if variable and name.endswith(b"PASSWORD") and re.fullmatch(rb"[a-z-]+", value):
        return None if re.search(rb"pass|secret|here|test|change", value) else "password"
    if quoted or variable:
        return "password" if random or _PASSWORD_LIKE.match(value) else None
    # Unquoted, it may be the name of a variable or a type.
    is_name = re.fullmatch(rb"[A-Za-z]+_\w+|\w+[A-Za-z]|[a-z]+\d", value) or seen.after[:1] in (
        b",",
        b")",
    )
    return "password" if random or (_PASSWORD_LIKE.match(value) and not is_name) else None


SETTINGS = (
    Setting(
        r"""://[^\x00-\x20:/"'`<>\[\]]*:((?:[^\x00-\x20/"'`<>\\]|/[^\x00-\x20/"'`<>\\]){3,})@""",
        _url_password,
    ),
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
        rf"(?:--password|sshpass -p|login {_TEXT}{{1,64}}\s{{1,9}}password) "
        rf"[\"']?({_OPENS}{_TEXT}{{7,}})",
        _password,
    ),
    Setting(
        rf"mysql(?:dump|admin)?(?: [\w.=-]{{1,40}}){{0,8}} -p[\"']?({_OPENS}{_TEXT}{{7,}})",
        _password,
    ),
    Setting(r"(?:IDENTIFIED BY|PASSWORD) '([^\x00-\x20']{8,})'", _password),
    Setting(r"<(?i:password)>([^\x00-\x20<]{8,})</", _password),
    Setting(rf"--(?:token|api-key|secret|client-secret) [\"']?({_OPENS}{_BARE}{{15,}})", _header),
    Setting(
        rf"{_NAME}(?:{_ASSIGNS}b?|{_QUOTE}, ?|\s{{1,40}}value: ){_QUOTE}({_TEXT}{{8,}})",
        _assignment,
    ),
    Setting(
        rf"(?:SECRET|TOKEN|PASSWORD|PASS|_KEY)=({_OPENS}[^\x00-\x20\"'`\\;]{{7,}})", _assignment
    ),
    Setting(rf"[?&][\w-]{{0,24}}{_NAME}=([\w.~%+/=-]{{8,}})", _assignment),
    # Asking for a digit, or for many letters, passes over nearly all code without leaving RE2.
    Setting(
        rf"{_NAME}(?:{_ASSIGNS}|\s{{1,40}}value: )"
        rf"((?:{_OPENS}{_NO_DIGIT}{{0,40}})?\d|[A-Za-z]{{20}})",
        _assignment,
        rest=re.compile(rf"{_BARE}*".encode()),
    ),
)
