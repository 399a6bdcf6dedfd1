import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyred_store.text import clean, redact
from whyred_store.words import BLOCK

SECRET = "q7Zx93kLm2Pw8Rt5Vb1Nc4Hd"


@pytest.mark.parametrize(
    ("dirty", "expected"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\x1b]0;title\x07b", "ab"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("#x1B[31mE#x1B[0m", "E"),
        ("a\x00\x08\x7f\ud800\u202eb", "ab"),
        ("a\r\n\tb\rc", "a\n\tb\nc"),
        ("größe › 合計 [31m]", "größe › 合計 [31m]"),
    ],
    ids=range(7),
)
def test_clean(dirty, expected):
    assert clean(dirty) == expected


@settings(derandomize=True, database=None)
@given(st.text(st.characters(max_codepoint=0xA0) | st.characters(categories=["Cs"])))
def test_clean_text_holds_no_control_code(text):
    assert all(c in "\n\t\xa0" or c.isprintable() for c in clean(text))


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer {}",
        "authorization: {}",
        "{{'Authorization': 'Basic {}', 'Accept': '*/*'}}",
        "('authorization', 'Token {}')",
        '{{\\"password\\": \\"{}\\"}}',
        '{{"name": "Cookie", "value": "{}"}}',
        "{{ name: 'authorization', value: 'Basic {}' }}",
        '{{\n  "name": "x-api-key",\n  "value": "{}"\n}}',
        "Cookie: {}",
        "Set-Cookie: sid={}",
        "X-Api-Key: {}",
        "DB_PASSWORD={} ./run",
        "AWS_SECRET_ACCESS_KEY={}",
        "SECRET_KEY = '{}'",
        "GET /cart?access_token={}&page=2",
        "postgres://app:{}@db:5432/shop",
        "https://{}@example.com/shop.git",
        "<password>{}</password>",
        "Authorization: SSWS {}",
        "Proxy-Authorization: Splunk {}",
        "{{'Authorization': 'Bot {}'}}",
        "passphrase                 = '{}'",
        "secret:\t{}",
        "Passwd  :  {}",
        ":password=>{}",
        "password: str = '{}'",
        "amqp://guest:{}@queue/jobs",
        "map[Accept:[*/*] X-Auth-Token:[{}]]",
        "{{Authorization=[Basic {}], Host=[shop]}}",
        "{{'client_secret': ['{}']}}",
        "[('user', 'kim'), ('passwd', '{}')]",
        "{{&#34;secret&#34;: &#34;{}&#34;}}",
        "next=%2Fcart%3Fapi_key%3D{}%26page%3D2",
        "%7B%22token%22%3A%22{}%22%7D",
        r"{{\\\"token\\\":\\\"{}\\\"}}",
        "Uid=sa;Pwd={};Encrypt=yes",
        '{{"pwd": "{}"}}',
        "cookies={{'theme': 'dark', 'visitor': '{}'}}",
        "SMTP_PASS={}",
        "PAYMENTS_KEY_TEST={}",
        "java -Dmaps.api.key={}",
        "CREATE USER kim IDENTIFIED BY '{}'",
        "MAILGUN_KEY={}",
        "AZURE_PAT={}",
        "GET /maps?key={}&zoom=3",
        "Ocp-Apim-Subscription-Key: {}",
        "DEPLOY_TOKEN_STAGING={}",
        "{{'password2': '{}', 'name': 'kim'}}",
        "clientSecretValue: {}",
        "auth=HTTPBasicAuth('kim', '{}')",
        "auth     = ('kim', '{}')",
        "await page.fill('input[name=password]', '{}')",
        "getByLabel('Password').fill('{}')",
        'user.setPassword("{}")',
        '<input name="csrf_token" type="hidden" value="{}">',
        "- name: REDIS_PASSWORD\n  value: {}",
        '{{"name":"token","value":"{}"}}',
        "mysqldump -h db -p{} shop",
        "dial shop:{}@tcp(db:3306)/shop",
        "jdbc:oracle:thin:kim/{}@db:1521",
        "redis-cli -h cache -a {} ping",
        "podman login -u kim -p {} registry",
        "['sshpass', '-p', '{}', 'ssh']",
        "['curl', '--user', 'kim:{}']",
        "ALTER ROLE kim PASSWORD '{}';",
        "Incorrect API key: {}.",
        "rejected token {} at noon",
        "sent Bearer {}",
        "İİ password={}",
        "login --password {} --quiet",
        "curl -u dev:{} localhost",
        "-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----",
    ],
)
def test_only_the_secret_goes(template):
    expected = template.replace("sid=", "").format("[REDACTED]")
    assert redact(template.format(SECRET)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("prefix", ["ghp_", "glpat-", "xoxb-", "sk_live_", "eyJhbGciOiJIUzI1.e"])
def test_tokens_known_by_shape(prefix):
    assert redact(f"got {prefix}{SECRET}{'.sig' * prefix.startswith('eyJ')}!") == "got [REDACTED]!"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("password={}", "hunter"),
        ("password: {}", "letmein"),
        ("password = '{}'", "a b c"),
        ('"password": "{}"', r"a\"b c"),
        ("DB_PASS={}", "letmein"),
        ("['--password', '{}']", "letmein"),
        ("x-session: {}", "opensesame"),
        ("MAPS_KEY={}", "winter2031"),
        ("PASSWORD_ROOT={}", "Winter2031!"),
        ("fill('#password', '{}')", "hunter2"),
        ("Authorization: Basic {}", "a2ltOnB3"),
        ("Authorization: Digest {}", 'username="kim", response="6629fae4"'),
        ("Cookie: {}", "a=1; b=2"),
        ("--token {} -v", "letmein"),
        ("token={} next", "x" * 5000),
        ("token='{}' next", "x y" * 5000),
        *(("MY_PASSWORD={} next", f"{start}{SECRET}") for start in ("k&", "k(", "k9;", "$", "k,")),
        ("redis://app:{}@cache", f"k/{SECRET}"),
    ],
    ids=lambda value: value[:30],
)
def test_a_weak_long_or_punctuated_secret_goes_whole(template, secret):
    assert redact(template.format(secret)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "def login(user, password: str, token=None):",
        "token = make_token(user)",
        "client.login(password=password, token=self.token)",
        "assert response.token == 'abc'",
        "KeyError: 'token'",
        "SyntaxError: Unexpected token: export",
        "tests/test_token.py::test_refresh_token[expired]",
        "tests/test_auth.py:12: in test_password_reset",
        "test_token: AssertionError",
        "headers = {'Authorization': f'Bearer {token}'}",
        "Bearer authentication is required",
        "Authorization: missing",
        "at http://localhost:3000/node_modules/@scope/a.js:1:2",
        "max_tokens=100",
        "token_left = tokens[0]; auth_mode = SOCKS5AUTH",
        'authorization = "Basic " + encode(user)',
        'body = {"password": pw, "token": new_token}',
        "token_count=17, key='colour', sort_key='created_at', token_type='oauth2'",
        "cache_key='9f8e7d6c5b4a39281706'",
        "assert token == 'k2Jd8sLq0Zx7Vb3N'",
        'assertEquals(token, "k2Jd8sLq0Zx7Vb3N")',
        "fields = ('username', 'password', 'address1_line')",
        "{'password': ['This field is required.']}",
        'password = input("Password: ")',
        "password = os.environ['DB_PASSWORD']",
        "DB_PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} API_KEY=***",
        "token_url=https://id.example/oauth2/token",
        "PWD=/home/ci/work",
        "--- PASS: TestParse (0.01s)",
        "author='kim1987', passed=12345678, keyboard='us104intl'",
        "Authorization: header is missing",
        "WWW-Authenticate: Basic realm=shop",
        "docker run --name mysql -p3306:3306 mysql",
        "GET http://shop:8080/users/kim@example.com",
        "InvalidToken: token (owner=dev) has expired",
        "Access denied (using password: YES)",
    ],
)
def test_code_and_prose_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "piece",
    [
        *("token=", "token='", "://a:", "eyJ", "cookie: ", "bearer ", "\x1b]", "--token", "sk-"),
        *("a_key=", "auth('", "mysql ", "://ab:/", "token ", "key"),
    ],
)
def test_long_repeats_finish(piece):
    assert redact(clean(piece * 20_000 + "\nend")).endswith("end")


@pytest.mark.parametrize(
    "line", ["  - x-session: {}", "X-Auth: {}", "X-CSRF: {}", "[('X-Api-Key', '{}')]"]
)
def test_an_applications_own_secret_headers(line):
    assert redact(line.format(SECRET)) == line.format("[REDACTED]")


@pytest.mark.parametrize("line", [f"ghp_{SECRET}", f"password={SECRET}"])
def test_a_secret_goes_wherever_a_block_of_a_long_text_ends(line):
    for lead in range(BLOCK - 10, BLOCK + 2):
        padding = "é" * (lead - 1) + " "
        assert redact(padding + line) == padding + redact(line)
    assert SECRET not in redact(line)
