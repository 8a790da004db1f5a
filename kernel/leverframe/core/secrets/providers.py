"""Keys and tokens that their own shape gives away, and the domains that issue them.

Patterns suit both RE2 and `re`. Where one has a group, the group is the secret. No unbounded repeat
may both hold its pattern's opening and be followed by something required: a search that runs far
and then fails would be made again from each opening, in quadratic time. A `\\b` must have
a word character on its inner side, since a hit is matched again without its surroundings.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provider:
    kind: str
    pattern: str
    issuers: str = ""
    """Domains, with spaces between them."""


def _word(pattern: str) -> str:
    """For an opening that also turns up inside words and data. An escape or a colour may lead."""
    return rf"(?:\b|\\[nrt]|%[23][0-9A-D]|\[[0-9;]{{0,12}}m)({pattern})"


_A = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"
_URL64 = r"[\w-]"
_B64 = "[A-Za-z0-9+/]"
_AWS = "amazonaws.com amazonaws.com.cn aws.amazon.com api.aws"
_AZURE = "azure.com azure.net windows.net microsoft.com microsoftonline.com visualstudio.com"
_GOOGLE = "googleapis.com google.com gcr.io pkg.dev firebaseio.com"
_GITHUB = "github.com githubusercontent.com ghcr.io github.ai githubcopilot.com ghe.com"
_DISCORD = "discord.com discordapp.com"

PROVIDERS = (
    # Models
    Provider("anthropic-key", rf"sk-ant-[a-z]{{3,8}}\d\d-{_URL64}{{20,}}", "anthropic.com"),
    Provider("anthropic-key", rf"sk-ant-{_URL64}{{32,}}", "anthropic.com"),
    Provider("openrouter-key", rf"sk-or-v1-{_A}{{32,}}", "openrouter.ai"),
    Provider("openai-key", rf"sk-(?:proj|svcacct|admin|None)-{_URL64}{{32,}}", "openai.com"),
    Provider("openai-key", _word(rf"sk-{_A}{{40,}}"), "openai.com"),
    Provider("api-key", _word(rf"sk-{_A}{{32,39}}")),
    Provider("huggingface-token", _word(rf"(?:hf|api_org)_{_A}{{34,}}"), "huggingface.co hf.co"),
    Provider("groq-key", rf"gsk_{_A}{{48,}}", "groq.com"),
    Provider("xai-key", rf"xai-{_A}{{60,}}", "x.ai"),
    Provider("perplexity-key", rf"pplx-{_A}{{40,}}", "perplexity.ai"),
    Provider("replicate-token", _word(rf"r8_{_A}{{37,}}"), "replicate.com"),
    Provider("fireworks-key", _word(rf"fw_[0-9]{_A}{{23,}}"), "fireworks.ai"),
    Provider("cerebras-key", r"csk-[a-z0-9]{48,}", "cerebras.ai"),
    Provider("nvidia-key", rf"nvapi-{_URL64}{{50,}}", "nvidia.com nvcr.io"),
    Provider("langsmith-key", rf"lsv2_(?:pt|sk)_{_HEX}{{32}}_{_HEX}{{10}}", "langchain.com"),
    Provider("pinecone-key", r"pcsk_\w{50,}", "pinecone.io"),
    Provider("tavily-key", rf"tvly-(?:dev-|prod-)?{_A}{{32,}}", "tavily.com"),
    # Code hosts, registries and CI
    Provider("github-token", rf"gh[pousr]_{_A}{{36,}}|github_pat_\w{{50,}}", _GITHUB),
    Provider(
        "gitlab-token",
        rf"gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-{_URL64}{{20,}}(?:\.\w\w\.\w{{9}})?",
        "gitlab.com",
    ),
    Provider(
        "atlassian-token",
        _word(r"AT[AC]TT3[\w=-]{60,}|ATBB\w{32,}"),
        "atlassian.com atlassian.net bitbucket.org",
    ),
    Provider("npm-token", rf"npm_{_A}{{36,}}", "npmjs.org npmjs.com yarnpkg.com"),
    Provider("pypi-token", rf"pypi-AgE{_URL64}{{40,}}", "pypi.org"),
    Provider("rubygems-key", rf"rubygems_{_HEX}{{48}}", "rubygems.org"),
    Provider("crates-token", _word(rf"cio{_A}{{32}}\b"), "crates.io"),
    Provider("nuget-key", _word(r"oy2[a-z0-9]{43}\b"), "nuget.org"),
    Provider("docker-token", rf"dckr_[po]at_{_URL64}{{24,}}", "docker.com docker.io"),
    Provider("jfrog-token", _word(rf"(?:AKCp|cmVmdGtu){_A}{{56,70}}\b"), "jfrog.io"),
    Provider("circleci-token", r"CCI(?:PAT|PRJ)_\w{50,}", "circleci.com"),
    Provider("buildkite-token", rf"bkua_{_A}{{40,}}", "buildkite.com"),
    Provider("sonar-token", _word(rf"sq[apu]_{_HEX}{{40}}"), "sonarcloud.io"),
    # Clouds and hosting
    Provider("aws-key-id", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b", _AWS),
    Provider("aws-session-token", rf"(?:IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz){_B64}{{60,}}=*", _AWS),
    Provider("aws-bedrock-key", rf"ABSKQmVkcm9ja0FQSUtleS{_B64}{{40,}}=*", _AWS),
    Provider("google-key", _word(rf"AIza{_URL64}{{35}}|AIzaSy{_URL64}{{33,}}"), _GOOGLE),
    Provider("google-token", rf"ya29\.[\w.-]{{30,}}|GOCSPX-{_URL64}{{24,}}", _GOOGLE),
    Provider("google-token", rf"""["'=\s](1//0{_URL64}{{40,}})""", _GOOGLE),
    Provider("azure-key", rf"(?:Account|SharedAccess)Key=({_B64}{{40,}}=*)", _AZURE),
    Provider("azure-secret", r"[\w~.]{3}[78]Q~[\w~.-]{31,}", _AZURE),
    Provider("azure-signature", r"[?&;]sig=([\w%+/]{42,}=?)", _AZURE),
    Provider("alibaba-key", _word(rf"LTAI{_A}{{17,21}}\b"), "aliyuncs.com"),
    Provider("tencent-key", _word(rf"AKID{_A}{{32}}\b"), "tencentcloudapi.com myqcloud.com"),
    Provider("digitalocean-token", rf"do[por]_v1_{_HEX}{{64}}", "digitalocean.com"),
    Provider("heroku-key", rf"HRKU-{_URL64}{{36,}}", "heroku.com"),
    Provider("netlify-token", rf"nf[pcou]_{_A}{{36,}}", "netlify.com"),
    Provider("vercel-token", _word(rf"vc[pikar]_{_A}{{40,}}"), "vercel.com"),
    Provider(
        "fly-token", rf"fo1_{_URL64}{{43}}|fm[12][ar]?_{_B64}{{80,}}=*", "fly.io machines.dev"
    ),
    Provider("render-key", _word(rf"rnd_{_A}{{28,}}"), "render.com"),
    Provider("cloudflare-token", rf"cf(?:ut|at|k)_{_A}{{40,}}", "cloudflare.com"),
    Provider("tailscale-key", rf"tskey-[a-z]{{3,8}}-{_URL64}{{24,}}", "tailscale.com"),
    Provider("terraform-token", rf"\.atlasv1\.({_URL64}{{50,}})", "terraform.io"),
    Provider("pulumi-token", rf"pul-{_HEX}{{40}}", "pulumi.com"),
    # Data
    Provider(
        "supabase-key",
        rf"sbp_(?:oauth_)?{_A}{{40}}|sb_secret_{_URL64}{{24,}}",
        "supabase.com supabase.co",
    ),
    Provider(
        "planetscale-token", r"pscale_(?:tkn|pw|oauth)_[\w=-]{32,}", "planetscale.com psdb.cloud"
    ),
    Provider(
        "databricks-token", rf"dapi{_HEX}{{32}}(?:-\d)?", "databricks.com azuredatabricks.net"
    ),
    Provider("airtable-token", rf"pat{_A}{{14}}\.{_HEX}{{64}}", "airtable.com"),
    # Secret stores
    Provider("vault-token", rf"hv[sbr]\.{_URL64}{{24,}}"),
    Provider(
        "doppler-token", rf"dp\.(?:pt|st|sa|ct)\.(?:{_URL64}{{1,35}}\.)?{_A}{{40,}}", "doppler.com"
    ),
    Provider("1password-token", r"ops_eyJ[\w+/-]{80,}=*", "1password.com"),
    # Payments and shops
    Provider("stripe-key", rf"[sr]k_(?:live|test|prod)_{_A}{{20,}}", "stripe.com clerk.com"),
    Provider("webhook-secret", rf"whsec_{_B64}{{24,}}=*"),
    Provider("square-token", rf"sq0(?:atp|csp)-{_URL64}{{22,}}", "squareup.com"),
    Provider("shopify-token", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}", "myshopify.com shopify.com"),
    # Messages
    Provider("slack-token", r"(?:xoxe\.)?(?:xox[abcdeprs]|xapp)-[A-Za-z0-9-]{20,}", "slack.com"),
    Provider(
        "slack-webhook",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Z0-9]{6,}/[\w/]{20,})",
        "slack.com",
    ),
    Provider(
        "discord-webhook", rf"discord(?:app)?\.com/api/webhooks/\d+/({_URL64}{{50,}})", _DISCORD
    ),
    Provider(
        "discord-token",
        _word(rf"[MNO][TDjz]{_A}{{22,26}}\.{_URL64}{{6}}\.{_URL64}{{27,}}"),
        _DISCORD,
    ),
    Provider("telegram-token", rf"\d{{8,10}}:AA{_URL64}{{32,}}", "telegram.org"),
    Provider("twilio-key", _word(rf"SK{_HEX}{{32}}\b"), "twilio.com"),
    Provider(
        "sendgrid-key", rf"SG\.{_URL64}{{20,24}}\.{_URL64}{{39,}}", "sendgrid.com sendgrid.net"
    ),
    Provider("mailgun-key", rf"""["'=:\s](key-{_HEX}{{32}})\b""", "mailgun.net"),
    Provider("mailchimp-key", _word(rf"{_HEX}{{32}}-us\d\d?\b"), "mailchimp.com"),
    Provider("brevo-key", rf"xkeysib-{_HEX}{{64}}-{_A}{{16}}", "brevo.com"),
    Provider("resend-key", _word(rf"re_{_A}{{8}}_{_A}{{24}}\b"), "resend.com"),
    # Monitoring and work
    Provider("sentry-token", r"sntry[su]_[\w+/=]{50,}", "sentry.io"),
    Provider("grafana-token", rf"glsa_\w{{41}}|glc_{_B64}{{32,}}=*", "grafana.com grafana.net"),
    Provider("newrelic-key", rf"NR(?:AK|II|AA)-{_URL64}{{27,}}", "newrelic.com"),
    Provider("linear-key", rf"lin_(?:api|oauth)_{_A}{{32,}}", "linear.app"),
    Provider("notion-token", _word(rf"(?:ntn|secret)_{_A}{{43,}}"), "notion.com"),
    Provider("figma-token", rf"figd_{_URL64}{{38,}}", "figma.com"),
    Provider("postman-key", rf"PMAK-{_HEX}{{24}}-{_HEX}{{34}}", "getpostman.com postman.com"),
    Provider("hubspot-token", r"pat-(?:na|eu)\d-[0-9a-f-]{36}", "hubapi.com"),
    Provider("mapbox-token", r"sk\.eyJ[\w.-]{60,}", "mapbox.com"),
    # Issued by nobody in particular
    Provider("private-key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    # A PEM file in base64, as in a kubeconfig: RSA, PKCS #8, EC and OpenSSH.
    Provider(
        "private-key",
        rf"LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFU|QUklWQVRF|FQyBQUklWQVRF|PUEVOU1NIIFBS){_B64}{{60,}}=*",
    ),
    Provider("jwt", _word(rf"eyJ{_URL64}{{10,}}(?:\.{_URL64}+)*")),
)
