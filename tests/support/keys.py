"""Made-up secrets, built at run time so that none is committed."""

import base64
import random
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + "234567"
URL64 = ALNUM + "-_"
_random = random.Random(7)


def chars(count, alphabet=ALNUM):
    return "".join(_random.choices(alphabet, k=count))


def base64_data(size):
    return base64.b64encode(_random.randbytes(size)).decode()


def github_token():
    return "ghp_" + chars(36)


def private_key(label="RSA PRIVATE KEY", size=1190):
    lines = textwrap.wrap(base64_data(size), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


def provider_keys():
    """Pairs of a kind and a fresh value."""
    return [
        ("anthropic-key", f"sk-ant-api03-{chars(93, URL64)}AA"),
        ("openai-key", "sk-proj-" + chars(156, URL64)),
        ("openai-key", "sk-" + chars(48)),
        ("openrouter-key", "sk-or-v1-" + chars(64, HEX)),
        ("huggingface-token", "hf_" + chars(34, string.ascii_letters)),
        ("groq-key", "gsk_" + chars(52)),
        ("github-token", github_token()),
        ("github-token", f"github_pat_{chars(22)}_{chars(59)}"),
        ("gitlab-token", "glpat-" + chars(20, URL64)),
        ("npm-token", "npm_" + chars(36)),
        ("pypi-token", "pypi-AgEIcHlwaS5vcmc" + chars(150, URL64)),
        ("docker-token", "dckr_pat_" + chars(27, URL64)),
        ("aws-key-id", "AKIA" + chars(16, UPPER)),
        ("google-key", "AIza" + chars(35, URL64)),
        ("google-token", "ya29." + chars(120, URL64)),
        ("azure-secret", f"{chars(3)}8Q~{chars(34)}"),
        ("digitalocean-token", "dop_v1_" + chars(64, HEX)),
        ("vault-token", "hvs." + chars(90, URL64)),
        ("stripe-key", "sk_live_" + chars(24)),
        ("webhook-secret", "whsec_" + chars(32)),
        ("slack-token", f"xoxb-{chars(12, string.digits)}-{chars(13, string.digits)}-{chars(24)}"),
        ("telegram-token", f"{chars(10, string.digits)}:AA{chars(33, URL64)}"),
        ("twilio-key", "SK" + chars(32, HEX)),
        ("sendgrid-key", f"SG.{chars(22, URL64)}.{chars(43, URL64)}"),
        ("shopify-token", "shpat_" + chars(32, HEX)),
        ("linear-key", "lin_api_" + chars(40)),
        ("jwt", f"eyJ{chars(33)}.eyJ{chars(70)}.{chars(43, URL64)}"),
    ]
