import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leverframe.core.redaction import Redactor
from leverframe.core.secrets import Detector
from tests.support.keys import HEX, base64_data, chars, github_token, private_key, provider_keys

detector = Detector(b"key")


@pytest.mark.parametrize(
    "setting",
    [
        "{}",
        "KEY={}\n",
        'token: "{}",',
        '{{"out": "one\\n{}\\ntwo"}}',
        "\x1b[31m{}\x1b[0m",
        "https://example.com/?next=a%3D{}&b=1",
        "curl -H 'Authorization: Bearer {}'",
        "clé → {} ← 鍵 \ud83d",
    ],
)
def test_a_providers_key_is_found_whole_in_any_setting(setting):
    for kind, key in provider_keys():
        (secret,) = detector.find(text := setting.format(key))
        assert (secret.kind, secret.value) == (kind, key)
        assert detector.mask(text) == setting.format(secret.mark)
        assert detector.find(setting.format(secret.mark)) == []


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("postgres://app:{}@db.internal:5432/app", chars(14)),
        ("redis://:{}@cache:6379", "tangerine"),
        ("mongodb+srv://app:{}@cluster0.mongodb.net/?w=majority", "p@ss/W0rd!" + chars(4)),
        ("DATABASE_URL=mysql://root:{}@10.0.0.4/shop", "hunter2"),
        ("https://{}@github.com/acme/shop.git", chars(40, HEX)),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "Winter!" + chars(4)),
        ("jdbc:postgresql://db/app?user=app&password={}", chars(16) + "7"),
        ("GET /v1/maps?api_key={}&q=north", chars(32)),
        ("https://api.acme.dev/v1/current.json?key={}&q=Oslo", chars(31, HEX)),
        ("https://b.s3.amazonaws.com/a.pdf?X-Amz-Expires=60&X-Amz-Signature={}", chars(64, HEX)),
        ("https://a.blob.core.windows.net/c?sp=r&sig={}&sv=2024-11-04", chars(41) + "%2Bk%3D"),
        ("https://acme.firebaseio.com/users.json?auth={}", chars(40)),
        ("DB_PASSWORD={}", "sunny-walrus-lantern"),
        ("AccountName=a;AccountKey={};EndpointSuffix=core.windows.net", base64_data(64)),
        ("> Authorization: Basic {}", base64_data(21)),
        ('{{"Authorization": "Bearer {}"}}', chars(40)),
        ("x-api-key: {}", chars(32, HEX)),
        ("curl -u deploy:{} https://ci.acme.dev", "k" + chars(15)),
        ("mysql -u root -p{} shop", chars(16)),
        ("machine api.acme.dev login ann password {}", chars(16)),
        ("aws_secret_access_key = {}", base64_data(30)),
        ('"SecretAccessKey": "{}",', "/" + base64_data(30)[1:]),
        ("export DB_PASSWORD={}", "Tr0ub4dor&3"),
        ("POSTGRES_PASSWORD: {}", "Winter2031"),
        ("HEROKU_API_KEY={}", str(uuid.UUID(chars(32, HEX)))),
        (
            "SECRET_KEY = '{}'",
            "django-insecure-" + chars(50, "abcdefghijklmnop0123456789!@#%^&*(-_=+)"),
        ),
        ("secret_key_base: {}", chars(128, HEX)),
        ('const clientSecret = "{}";', chars(32)),
        ('api_key: str = "{}"', chars(32)),
        ('os.environ["ACME_TOKEN"] = "{}"', chars(32)),
        ('{{\\"password\\":\\"{}\\"}}', chars(20)),
        ("- name: API_TOKEN\n  value: {}", chars(32, HEX)),
        ("- name: DB_PASSWORD\n  value: {}", "Winter2031"),
        ("//npm.acme.dev/:_authToken={}", chars(36, HEX)),
        ('{{"name": "API_KEY", "value": "{}"}}', chars(32)),
        ('{{\n  "name": "DB_PASSWORD",\n  "value": "{}"\n}}', "Winter2031"),
        ('<add key="ApiKey" value="{}" />', chars(32)),
        ("define('DB_PASSWORD', '{}');", "Winter2031"),
        ('process.env.JWT_SECRET || "{}"', chars(32)),
        ('os.getenv("API_TOKEN") or "{}"', chars(32)),
        ("ENV API_TOKEN {}", chars(32)),
        ("aws configure set aws_secret_access_key {}", base64_data(30)),
        ("db.acme.dev:5432:shop:ann:{}", "Winter2031"),
        ("ann:{}@tcp(db:3306)/shop", "Winter2031"),
        ("jdbc:oracle:thin:ann/{}@db:1521:shop", "Winter2031"),
        ('"postgres:\\/\\/ann:{}@db\\/shop"', "Winter2031"),
        ("redis-cli -h cache -a {} ping", "Winter2031"),
        ("requirepass {}", "Winter2031"),
        ("docker login -u ann -p {}", "Winter2031"),
        ('psk="{}"', "Winter2031"),
        ("数据库密码\uff1a{}。", "Winter2031"),
        ('"auth": "{}"', base64_data(24)),
        ("https://hooks.slack.com/services/{}", f"T024BE7LD/B024BE7LH/{chars(24)}"),
    ],
    ids=lambda each: each[:24] if "{}" in each else "",
)
def test_a_secret_is_found_by_its_setting_and_the_setting_is_kept(setting, value):
    (secret,) = detector.find(setting.format(value))

    assert secret.value == value
    assert detector.mask(setting.format(value)) == setting.format(secret.mark)
    assert detector.find(setting.format(secret.mark)) == []


def test_an_aws_secret_is_found_beside_its_id():
    id, secret = dict(provider_keys())["aws-key-id"], base64_data(30)
    found = detector.find(f"Access key ID,Secret access key\r\n{id},{secret}\r\n")

    assert [each.value for each in found] == [id, secret]


def each_line(form):
    return lambda key: "\n".join(form.format(*row) for row in enumerate(key.split("\n"), 1))


@pytest.mark.parametrize(
    "show",
    [
        str,
        json.dumps,
        lambda key: json.dumps(json.dumps(key)),
        lambda key: key.replace("\n", "\r\n"),
        lambda key: key.replace("\n", " "),
        lambda key: key.replace("\n", ""),
        lambda key: key.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n", 1),
        each_line("{:6}→{}"),
        each_line("{}\t{}"),
        each_line("/home/dev/project/deploy/keys/production.pem:{}:{}"),
        each_line("-{1}"),
        each_line('    "{1}\\n" +'),
    ],
)
@pytest.mark.parametrize(
    "lines", [slice(None), slice(4), slice(-4, None)], ids=["all", "head", "tail"]
)
def test_no_line_of_a_private_key_is_left_however_it_is_shown_or_cut(show, lines):
    key = "\n".join(private_key().split("\n")[lines])
    shown = f"before\n{show(key)}\nand after"
    masked = detector.mask(shown)

    assert [line for line in key.split("\n") if line[0] != "-" and line[-12:] in masked] == []
    assert masked.startswith("before\n")
    assert masked.endswith("\nand after")
    assert masked.count("\n") == shown.count("\n")


def test_a_private_key_has_one_fingerprint_and_its_certificate_is_left():
    key, certificate = private_key("PRIVATE KEY"), private_key("CERTIFICATE")
    (plain,), (quoted,) = detector.find(f"{certificate}\n{key}"), detector.find(json.dumps(key))

    assert plain.value == key
    assert plain.fingerprint == quoted.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        f"commit {chars(40, HEX)}\nsha256:{chars(64, HEX)}\nid: {uuid.UUID(chars(32, HEX))}",
        f'"integrity": "sha512-{base64_data(64)}", "js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2"',
        f"golang.org/x/token v0.1.0 h1:{base64_data(32)}",
        f"data:image/png;base64,{base64_data(300_000)}",
        f"ssh-ed25519 {base64_data(51)} dev@laptop\n{private_key('PUBLIC KEY')}",
        "AKIA" + "IOSFODNN7EXAMPLE aws_secret_access_key=wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        f"ghp_{'x' * 36} sk-ant-api03-{'X' * 40} xoxb-your-bot-token-goes-here",
        "API_KEY=your-api-key-here\nDB_PASSWORD=changeme123\nSECRET_KEY=<generate-one>",
        "TOKEN=${GITHUB_TOKEN}\npassword: ${{ secrets.DB_PASSWORD_2 }}\nDB_PASSWORD=$PASSWORD",
        "postgres://user:password@localhost/db postgres://postgres:postgres@db/app",
        'f"amqp://{user}:{secret_2}@{host}" redis://:$REDIS_PASS@cache https://u:****@h',
        "http://localhost:3000/users/@ann https://registry.test:8443/@scope/name git@host:a/b",
        "password = form.cleaned_data['password1']\ntoken = base64.b64encode(raw_token_v2)",
        "password: Base64String;\nconnect(password=password2, token=oauth2_access_token)",
        'TOKEN = "[a-zA-Z_][a-zA-Z0-9_-]*"\n_HEX_PAT = "[0-9A-Fa-f]{1,4}[0-9]"',
        'SECRET_NAME = "prod/app/db-2"\nTOKEN_KEY = "x-amz-security-token-v2"',
        '"password": "Password must have 8 characters", "api_key": "OPENAI_API_KEY_2"',
        f'"NextToken": "{chars(60)}", CACHE_KEY={chars(32, HEX)} PUBLIC_KEY={chars(40)}',
        "PWD=/home/dev/app2 SSH_PRIVATE_KEY=/home/dev/.ssh/id_ed25519",
        f"password: $2b$12${chars(53)}",
        "Authorization: Bearer YOUR_ACCESS_TOKEN\nAuthorization: Bearer $TOKEN",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    return load_pem_private_key(data)',
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "arn:aws:secretsmanager:eu-west-1:210987654321:secret:Orders-Ca8JGt7xQ2",
        "ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz Authorization: Basic dXNlcjpwYXNzd29yZA==",
        "def sign(private_key: Ed25519PrivateKey, token: OAuth2Rfc6749AccessToken):",
        'KMS_KEY = "fs.s3.cse.kms.keyId"\nPASSTHROUGH_KEY = "guard_permission_passthrough"',
        'password: "#password-input", pwd: "input[name=pw1]"',
        f'token: "0x{chars(40, HEX)}"',
        'if name in ("PASSWORD", "PASSWORD_2ND"): dsn = "%s:%s@tcp(%s)/shop"',
        "ENV TOKEN_FILE /run/secrets/token2\nset API_KEY $ACME_KEY_2",
        f"/get?key=uploads/{chars(32, HEX)} /get?key={chars(32, HEX)}.png",
        "/cache?key=user_profile_page_v2",
        "/v1/maps?key=YOUR_API_KEY_GOES_HERE&X-Amz-Signature=${SIGNATURE_OF_THE_REQUEST}",
        "task-management-dashboard-component-with-a-long-name risk-assessment",
    ],
    ids=lambda text: text[:24],
)
def test_what_only_looks_like_a_secret_is_left_alone(text):
    assert detector.find(text) == []


def test_a_secret_inside_a_rejected_value_is_still_found():
    key = github_token()
    assert [each.value for each in detector.find(f'next_token="see/{key}/2"')] == [key]


def test_a_short_password_is_masked_only_where_it_is_one():
    masked = detector.mask("a text file, and ftp://ann:text@files.acme.dev")
    assert masked.startswith("a text file, and ftp://ann:[secret:url-password:")


def test_a_record_loses_a_secret_everywhere_once_anything_gives_it_away():
    password, key = chars(20), github_token()
    record = {"args": {"password": password}, "said": [f"use {password}"], key: f"a\n{key}"}
    masked = detector.masked_json(record).decode()

    assert password not in masked
    assert key not in masked
    assert json.loads(masked)["said"][0].startswith("use [secret:password:")


def test_only_this_state_folders_marks_are_recognised():
    key = github_token()
    ours, theirs = detector.mask(key), Detector(b"other").mask(key)
    assert detector.marks_in(f"{theirs} {ours}") == [ours]


def test_thousands_of_secrets_are_all_masked():
    masked = detector.mask("\n".join(f"{n} {github_token()}" for n in range(3000)))
    assert (masked.count("[secret:github-token:"), masked.count("ghp_")) == (3000, 0)


@settings(derandomize=True, deadline=None)
@given(st.text("ab.é"), st.dictionaries(st.text("ab.é", min_size=1, max_size=12), st.just("#")))
def test_redaction_takes_the_longest_text_at_each_place(text, marks):
    expected, rest = "", text
    while rest:
        found = max((each for each in marks if rest.startswith(each)), key=len, default="")
        expected, rest = expected + ("#" if found else rest[0]), rest[len(found) or 1 :]
    assert Redactor(marks)(text) == expected
