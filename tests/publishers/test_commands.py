import hashlib
import html
import subprocess
import sys

import pytest

from skillgate.report import FORMATS
from tests.publishers.signing import ACME, IMPOSTOR, ISSUER, ROOT, Holder, encoded
from tests.support import Repo, skill, skillgate, write_files

OLD, NEW = {"SKILL.md": skill()}, {"SKILL.md": skill(body="Be brief.\n")}
SIGNED = ACME.signed(OLD)
ROOTS = f'[publishers]\nroots = ["""\n{ROOT.pem}"""]\n'


@pytest.fixture
def diff(tmp_path):
    def run(old, new, *options, root=ROOT.pem):
        if root is not None:
            write_files(tmp_path, {"root.pem": root})
            options = (*options, "--publisher-root", tmp_path / "root.pem")
        sides = write_files(tmp_path / "old", old), write_files(tmp_path / "new", new)
        return skillgate("diff", *sides, "--format", "json", *options)

    return run


def told(change):
    found = [f for f in change["findings"] if f["rule"].startswith("publisher")]
    return change["publisher"]["state"], *(f"{f['severity']} {f['rule']}" for f in found)


def placed(files):
    return {f"skills/brief/{name}": text for name, text in files.items()}


LOST = "high publisher-lost"
CASES = {
    "signed again": (SIGNED, ACME.signed(NEW), ("verified",)),
    "renewed": (SIGNED, Holder("Acme Signing", ISSUER).signed(NEW), ("verified",)),
    "newly signed": (OLD, SIGNED, ("verified",)),
    "edited": (SIGNED, SIGNED | NEW, ("changed", LOST)),
    "removed": (SIGNED, OLD, ("none", LOST)),
    "impostor": (SIGNED, IMPOSTOR.signed(NEW), ("other-signer", LOST)),
    "a colleague": (SIGNED, Holder("Acme Tests", ISSUER).signed(NEW), ("verified", LOST)),
    "spoilt": (SIGNED, OLD | {"skill.oms.sig": "{"}, ("unverified", LOST)),
    "junk": (OLD, OLD | {"skill.oms.sig": "{"}, ("unverified", "medium publisher-malformed")),
    "borrowed": (OLD, SIGNED | NEW, ("changed", "medium publisher-mismatch")),
    "edited again": (SIGNED | NEW, SIGNED | NEW | {"a.md": "One.\n"}, ("changed",)),
}


@pytest.mark.parametrize("case", CASES)
def test_diff_tells_what_became_of_the_signature(diff, case):
    old, new, expected = CASES[case]
    result = diff(old, new)
    assert result.status == 1
    assert told(*result.json["changes"]) == expected


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_what_is_wrong_with_a_signature_is_said_once(diff, tmp_path, format):
    compared = diff(OLD, OLD | {"skill.oms.sig": '{"a": 1}'}, "--format", format)
    scanned = skillgate("scan", tmp_path / "new", "--format", format)
    assert [result.out.count("is malformed") for result in (compared, scanned)] == [1, 1]


INNER = {"inner/SKILL.md": skill("inner")}
WITH_INNER = ACME.signed(OLD | INNER)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SIGNED, SIGNED | INNER),
        (WITH_INNER, WITH_INNER | {"inner/SKILL.md": skill("inner", "Edited.\n")}),
        (WITH_INNER, OLD | {"skill.oms.sig": WITH_INNER["skill.oms.sig"]}),
    ],
    ids=["added", "edited", "removed"],
)
def test_a_change_to_a_skill_inside_a_signed_one_loses_the_signature(diff, old, new):
    (change,) = diff(placed(old), placed(new)).json["changes"]
    assert (change["unit"], told(change)) == ("skills/brief/inner", ("none", LOST))


def test_scan_verifies_the_whole_folder_of_each_copy(tmp_path):
    copies = {"plain": SIGNED, "grown": SIGNED | INNER, "both": WITH_INNER}
    for name, files in copies.items():
        write_files(tmp_path / "all" / name, files)
    root = write_files(tmp_path, {"root.pem": ROOT.pem}) / "root.pem"
    found = skillgate("scan", tmp_path / "all", "--publisher-root", root, "--format", "json").json
    states = {each["name"]: each["publisher"]["state"] for each in found["skills"]}
    assert states == {"plain": "verified", "grown": "changed", "both": "verified", "inner": "none"}


def test_a_sound_bundle_is_no_finding_and_other_encoded_text_in_it_is(diff):
    assert diff(OLD, SIGNED).json["changes"][0]["findings"] == []
    note = encoded(b'{"note": "This text is no part of the statement that was signed."}')
    padded = SIGNED["skill.oms.sig"].replace("{", f'{{"note": "{note}", ', 1)
    (change,) = diff(OLD, OLD | {"skill.oms.sig": padded}).json["changes"]
    assert [finding["rule"] for finding in change["findings"]] == ["encoded-text"]


def test_with_no_root_a_broken_signature_is_still_told(diff):
    (change,) = diff(SIGNED, SIGNED | NEW, root=None).json["changes"]
    assert told(change) == ("unverified", "medium publisher-lost")


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"json"}))
def test_every_format_gives_the_state_and_keeps_the_name_as_text(diff, format):
    signer = Holder("Acme <script>\x1b[2J", ISSUER)
    report = diff(OLD, signer.signed(OLD), "--format", format).out
    assert "Publisher: verified (was none). Signed by" in html.unescape(report)
    assert "\x1b" not in report
    assert "html" not in format or "Acme <script>" not in report


@pytest.mark.parametrize(
    "saved",
    [ROOT.der, ROOT.pem.replace("\n", "\r\n").encode("utf-8-sig"), f"Two:\n{ACME.pem}{ROOT.pem}"],
    ids=["DER", "Windows", "several"],
)
def test_a_root_is_read_as_it_is_usually_saved(diff, saved):
    assert told(*diff(OLD, SIGNED, root=saved).json["changes"]) == ("verified",)


@pytest.mark.parametrize(
    "saved",
    ["", ROOT.pem[:200], ROOT.pem.encode("utf-16"), ROOT.der[:4] + bytes(len(ROOT.der) - 4)],
    ids=["empty", "cut", "UTF-16", "zeros"],
)
def test_an_unusable_root_is_an_error_that_names_it(diff, saved):
    result = diff(OLD, SIGNED, root=saved)
    assert result.status == 2
    assert "root.pem" in result.err


def test_the_bases_root_counts_and_a_publisher_is_no_reviewer(tmp_path, alice, bob):
    policy = f"[quorum]\nhigh = 2\n{ROOTS}"
    repo = Repo.gated(tmp_path, alice, bob, files=placed(SIGNED), policy=policy)
    repo.write(placed(ACME.signed(NEW)))
    change = repo.changes()["skills/brief"]
    assert (told(change), change["verdict"], change["quorum"]) == (("verified",), "hold", 1)
    repo.git("checkout", "skills/brief/skill.oms.sig")
    repo.git("mv", "skills/brief", "skills/moved")
    change = repo.changes()["skills/moved"]
    assert (told(change), change["quorum"]) == (("changed", LOST), 2)


def test_a_root_that_the_change_brings_does_not_count(repo, tmp_path):
    repo.append(".skillgate/policy.toml", ROOTS)
    repo.write(placed(SIGNED) | {"root.pem": ROOT.pem})
    changes = repo.changes()
    assert told(changes["skills/brief"]) == ("unverified",)
    messages = " ".join(finding["message"] for finding in changes[".skillgate"]["findings"])
    assert f'"Acme Root" (SHA-256 {hashlib.sha256(ROOT.der).hexdigest()})' in messages

    own = write_files(tmp_path, {"own.pem": ROOT.pem}) / "own.pem"
    report = repo.check("--publisher-root", own).json
    assert told(report["changes"][1]) == ("verified",)
    assert str(own) in report["sign_command"]


def test_a_policy_that_gives_a_path_for_a_root_is_told_what_to_write(repo):
    repo.append(".skillgate/policy.toml", '[publishers]\nroots = ["root.pem"]\n')
    change = repo.changes()[".skillgate"]
    assert not change["signable"]
    assert "Paste the certificate itself" in change["reasons"][0]


def test_cryptography_is_not_loaded_for_unsigned_skills(tmp_path):
    write_files(tmp_path, {"a/SKILL.md": skill(), "b/SKILL.md": skill("b"), "r.pem": ROOT.pem})
    program = (
        "import sys, skillgate; skillgate.diff('a', 'b', publisher_roots=['r.pem']);"
        "sys.exit('cryptography' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
