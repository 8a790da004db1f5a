"""What a name alone says about a file or a variable. Case is ignored, as on macOS."""

import re
from fnmatch import fnmatchcase


def _any_of(spaced: str) -> str:
    """Names in which `*` stands for any text within one name."""
    names = (re.escape(name).replace(r"\*", "[^/]*") for name in spaced.split())
    return f"(?:{'|'.join(names)})"


def _component(spaced: str) -> re.Pattern[str]:
    return re.compile(f"/{_any_of(spaced)}(?:/|$)", re.I)


def _ending(spaced: str) -> re.Pattern[str]:
    return re.compile(f"/{_any_of(spaced)}$", re.I)


CACHE = _component("""
    node_modules bower_components __pycache__ .*_cache .*-cache .cache .tox .nox .venv venv .eggs
    *.egg-info .hypothesis .ipynb_checkpoints .next .nuxt .svelte-kit .turbo .vite .angular .astro
    .docusaurus .expo .nyc_output .dart_tool .terraform .stack-work .eslintcache htmlcov cdk.out
    DerivedData CMakeFiles CMakeCache.txt *.pyc *.pyo *.py[co] *.py[cod] *.tsbuildinfo .DS_Store
    Thumbs.db __MACOSX .coverage .coverage.* .pnpm-store Library/Caches .npm/_* .yarn/cache
    .gradle/caches .m2/repository .cargo/registry go/pkg/mod pnpm/store .bun/install/cache
    .nuget/packages var/lib/apt/lists var/cache
""")
"""Made again on demand, wherever it is."""

BUILT = _component("""
    build dist out target obj _build .build build-* cmake-build-* .output .gradle Pods coverage
    _site storybook-static playwright-report test-results tmp temp .tmp logs cache
    *.log *.log.* *.tmp *.temp *.bak *.orig *.rej *.swp *.swo *~ *.o *.a *.so *.class *.pid *.prof
    *.whl *.out coverage.* lcov.info junit.xml tfplan *.tfplan package-lock.json yarn.lock
    pnpm-lock.yaml
""")
"""In a project, output or scratch, unless git tracks changes to it."""

DATA = _component("""
    *.db *.sqlite *.sqlite3 *.duckdb *.rdb *.dump *.sql *.sql.gz *.tfstate *.tfstate.* *.tfvars
    data *-data *_data pgdata datasets uploads media storage backup backups volumes checkpoints
    notes* *.local *.local.* *.ckpt *.safetensors *.pt worktrees .worktrees
""")
"""Ignored by git because it is private or large, not because it can be made again."""

DATABASE = _ending("*.db *.sqlite *.sqlite3 *.duckdb *.rdb *.tfstate")
GIT_DATA = _component(".git/HEAD .git/index .git/config .git/packed-refs .git/refs .git/objects")
TEST_DATA = _ending("test*.db test*.sqlite* *test.db *test.sqlite*")
TEST_DATABASE = re.compile(r"\w{1,63}[-_]test|test[-_]\w{1,63}")
CHECKOUTS = re.compile(r"/\.?worktrees(?:/[^/]+)?$")
GIT_LEFTOVER = re.compile(r"/\.git/(?:.*\.lock$|hooks/|rebase-|gc\.log|info/|\w+_(?:HEAD|MSG)$)")
SHARED_BRANCH = re.compile(r"main|master|trunk|develop|dev|prod\w*|staging|stable|release.*")
TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T|/dev/shm)(?=/|$)")
HOME = re.compile(r"/(?:home|Users)(?:/[^/]+)?|/root|/~", re.I)
SYSTEM = re.compile(
    r"(?:/private)?/(?:bin|boot|dev|etc|lib\w*|opt|proc|run|sbin|snap|nix|sys|usr|var"
    r"|System|Library|Applications)(?=/|$)"
)
SYSTEM_FOLDER = re.compile(
    r"/|(?:/private)?/(?:bin|boot|dev|etc|lib\w*|opt|proc|run|sbin|srv|mnt|media|sys|System|Library"
    r"|Applications|Volumes|usr(?:/(?:s?bin|lib\w*|local|share))?|var(?:/lib)?)"
)
ADD_ONS = re.compile(r"/(?:usr/local|opt|var/(?:log|www|cache))/")
"""System folders where installing a new file is routine."""
DISK = re.compile(
    r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|loop\d|nbd|mem$|vg|\W)"
)
USER_SETTINGS = _ending("""
    .bashrc .bash_profile .bash_history .profile .zshrc .zprofile .zshenv .zsh_history .gitconfig
    .vimrc .tmux.conf config.fish .ssh/config .ssh/known_hosts .aws/config
""")
HOME_CREDENTIAL = _ending("""
    .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519 .aws/credentials .kube/config .netrc .git-credentials
""")
CREDENTIAL_IN_HOME_ONLY = _ending(".npmrc .yarnrc.yml")
LOGIN_KEYS = _ending(".ssh/authorized_keys*")

_AGENTS = {
    ".claude": "settings.json settings.local.json hooks plugins leverframe-shell",
    ".codex": "config.toml *.config.toml hooks.json hooks rules requirements.toml .env",
    ".gemini": "settings.json trustedFolders.json hooks extensions policies .env",
    ".qwen": "settings.json hooks",
    ".cursor": "hooks.json hooks cli.json cli-config.json",
    ".opencode": "opencode.json plugin plugins",
    ".config/opencode": "opencode.json config.json plugin plugins",
    ".pi": "settings.json extensions agent/settings.json agent/extensions",
    ".pi/agent": "settings.json extensions",
    ".copilot": "config.json settings.json hooks",
    ".factory": "settings.json hooks",
    ".windsurf": "hooks.json",
    ".codeium/windsurf": "hooks.json",
    ".kiro": "hooks",
}
AGENT_FOLDER = re.compile(f"/({_any_of(' '.join(_AGENTS))})(?=/|$)", re.I)
HOOK_SETTINGS = _component(
    " ".join(f"{folder}/{name}" for folder, names in _AGENTS.items() for name in names.split())
    + """ .claude.json managed-settings.json managed-settings.d etc/claude-code etc/codex
    etc/gemini-cli opencode.json opencode.jsonc .github/hooks .clinerules/hooks
    extensions/leverframe.js plugins/leverframe.js"""
)
SAMPLES = _component("fixtures testdata examples templates")
LEVERFRAME = _component("""
    .leverframe.toml .config/leverframe .local/state/leverframe Application*Support/leverframe
    bin/leverframe
""")

_CREDENTIAL = _ending("""
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .dev.vars.* .flaskenv .secrets .secret .token
    .netrc _netrc .pgpass .my.cnf .mylogin.cnf .git-credentials .pypirc .htpasswd .vault-token
    .vault_pass* .s3cfg .boto .terraformrc .dockercfg .databrickscfg .authinfo .sentryclirc
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 ssh_host_*_key *.key *.pem *.p12 *.pfx
    *.p8 *.ppk *.jks *.keystore *.kdbx *.keychain *.keychain-db *.tfstate *.tfstate.backup
    credentials.json credentials.toml credentials.yml credentials.yaml credentials.csv
    .credentials .credentials.json credentials.tfrc.json *_credentials.json *-credentials.json
    secrets.json secrets.yml secrets.yaml secrets.toml secret*.tfvars client_secret*.json
    *service-account*.json *service_account*.json *serviceAccountKey*.json *adminsdk*.json
    sa-key.json gcp-key.json kubeconfig *.kubeconfig .kube/config .docker/config.json
    gh/hosts.yml glab-cli/config.yml .config/hub .gem/credentials .cargo/credentials git/credentials
    rclone.conf .codex/auth.json opencode/auth.json agent/auth.json composer/auth.json
    containers/auth.json oauth_creds.json huggingface/token kaggle.json .fly/config.yml
    doctl/config.yaml sops/age/keys.txt .m2/settings.xml .gradle/gradle.properties wallet.dat
    etc/shadow etc/gshadow proc/*/environ serviceaccount/token Login*Data logins.json key4.db
    cookies.sqlite Default/Cookies credentials token.json *.token api_key.txt secrets.txt
    passwords.txt secrets/*.txt secrets/*.json secrets/*password secrets/*token secrets/*.yaml
    secrets/*.yml *deploy_key *private_key *private-key .config/op/config
""")
_CREDENTIAL_FOLDER = _component("""
    .ssh .aws .gnupg .azure .config/gcloud .password-store .secrets run/secrets Library/Keychains
    share/keyrings ssl/private
""")
_HOLDS_CREDENTIALS = _ending(".kube .docker .config/gh secrets")
_NOT_SECRET = re.compile(
    r"[/._-](?:example|sample|template|tmpl|tpl|public|enc|sops)(?:[._-][^/]*)?$"
    r"|\.(?:dist|defaults?|schema|pub|age|gpg)$"
    r"|\.(?:[cm]?[jt]sx?|py|rb|go|rs|md|rst|sh|crt|cer|csr)$"
    r"|/\.ssh/(?:config|known_hosts|authorized_keys|allowed_signers)[^/]*$|/\.aws/config$"
    r"|/(?![^/]*key)[^/]*(?:cert|chain|bundle|\bca\b|pub|crl|csr)[^/]*\.pem$|pubkey[^/]*$"
    r"|/(?:ssl/certs|node_modules|site-packages|testdata|fixtures|templates|workflows)/",
    re.I,
)
_COMMON_CREDENTIALS = (".env", ".env.local", ".env.production", ".dev.vars", ".netrc")

_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:SECRETS?|TOKEN|PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|PAT|APIKEY|DSN|KEY"
    r"|PGPASSWORD|MYSQL_PWD|(?:DATABASE|DB|POSTGRES|MONGO|MONGODB|REDIS|WEBHOOK)_UR[LI]"
    r"|CONNECTION_STRING)(?:_|$)"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|NAME|ID|ARN|COUNT|LIMIT|LENGTH|SIZE|TTL|TYPE|PREFIX|EXPIRY|ENDPOINT|RATE"
    r"|ENABLED|BUDGET|USAGE|HEADER)$|TOKEN_URL|PUBLIC|PUBLISHABLE|APPLICATION_CREDENTIALS|^MAX_"
    r"|(?:^|(?:CACHE|SORT|PRIMARY|PARTITION|ISSUE|PROJECT|S3|OBJECT|GPG|SSH)_)KEY$|^PASS$"
)


def is_credential(path: str, glob: bool = False, deep: bool = False) -> bool:
    """With `deep`, a folder counts for what it holds."""
    return _is_named_like_one(path, glob, deep) and not _NOT_SECRET.search(path)


def _is_named_like_one(path: str, glob: bool, deep: bool) -> bool:
    folder, _, name = path.rpartition("/")
    if glob and name.startswith("."):
        if any(fnmatchcase(each, name) for each in _COMMON_CREDENTIALS):
            return True
    elif glob and name == "*" and _HOLDS_CREDENTIALS.search(folder.removesuffix("/**")):
        return True
    return bool(
        _CREDENTIAL.search(path)
        or _CREDENTIAL_FOLDER.search(path)
        or (deep and _HOLDS_CREDENTIALS.search(path))
    )


def is_built(path: str) -> bool:
    """By its own name, whatever folder it is in."""
    return bool(BUILT.search(path[path.rfind("/") :]))


def is_secret_variable(name: str) -> bool:
    name = name.upper() if "_" in name else name
    return bool(_SECRET_VARIABLE.search(name)) and not _ABOUT_A_SECRET.search(name)


def hook_settings_in(folder: str) -> list[str]:
    """The names that hold hooks in an agent's folder, such as `.claude`."""
    return _AGENTS.get(folder.lower(), "").split()
