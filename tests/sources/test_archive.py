import gzip
import io
import stat
import struct
import subprocess
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.model import Mode
from skillgate.core.tree import changed_paths
from skillgate.repo.sources.archive import open_archive, read_archive
from skillgate.repo.sources.folder import FolderTree
from tests.support import skillgate, write_files

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")


def zip_of(*members, **attributes):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members:
            entry = zipfile.ZipInfo(name)
            for key, value in {"compress_type": zipfile.ZIP_DEFLATED, **attributes}.items():
                setattr(entry, key, value)
            archive.writestr(entry, content)
    return buffer.getvalue()


def tar_of(*members, **attributes):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            for key, value in attributes.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def tar_gz_of(*members, **attributes):
    return gzip.compress(tar_of(*members, **attributes), 1)


def refusal(content, **options):
    with pytest.raises(SourceError) as caught:
        read_archive(content, "update", **options)
    return caught.value.cause


both_formats = pytest.mark.parametrize("pack", [zip_of, tar_gz_of])


@pytest.fixture
def skill(tmp_path):
    folder = tmp_path / "brief"
    (folder / "scripts").mkdir(parents=True)
    (folder / "SKILL.md").write_text("Write the brief.\n")
    (folder / "résumé notes.md").write_bytes(b"one\r\n")
    (folder / "scripts/run.sh").write_text("echo hello\n")
    (folder / "scripts/run.sh").chmod(0o755)
    (folder / "run").symlink_to("scripts/run.sh")
    return folder


@pytest.mark.parametrize("inside", [["brief"], ["-C", "brief", "."]])
def test_what_tar_makes_equals_its_folder(skill, inside):
    (skill / "copy.md").hardlink_to(skill / "SKILL.md")
    subprocess.run(["tar", "czf", "brief.tar.gz", *inside], cwd=skill.parent, check=True)
    tree = open_archive(skill.parent / "brief.tar.gz")
    assert changed_paths(FolderTree(skill), tree) == []
    assert tree.read("run").mode is Mode.LINK


@pytest.mark.parametrize("form", ["zip", "tar.gz"])
@pytest.mark.parametrize("prefix", ["", "brief-1.2/"])
def test_what_git_archive_makes_equals_its_folder(skill, form, prefix):
    archive = skill.parent / "brief.skill"

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=skill, text=True).strip()

    git("init", "-q")
    git("add", ".")
    git("archive", f"--format={form}", f"--prefix={prefix}", "-o", archive, git("write-tree"))
    tree = open_archive(archive)
    assert changed_paths(FolderTree(skill), tree) == []
    assert tree.read("scripts/run.sh").mode is Mode.EXECUTABLE


@pytest.mark.parametrize("name", ["SKILL.md", ".claude/settings.json"])
def test_a_lone_file_or_dot_folder_is_no_wrapper(tmp_path, name):
    (tmp_path / "a.zip").write_bytes(zip_of((name, b"{}")))
    assert list(open_archive(tmp_path / "a.zip").walk()) == [name]


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_long_names_are_read_in_both_tar_formats(skill, form):
    (skill / ("é" * 100)).write_text("Long.\n")
    subprocess.run(["tar", f"--format={form}", "-czf", "a", "brief"], cwd=skill.parent, check=True)
    assert changed_paths(FolderTree(skill), open_archive(skill.parent / "a")) == []


def test_backslashes_from_windows_are_separators():
    (file,) = read_archive(zip_of(("scripts\\run.ps1", b"dir"), create_system=0), "update")
    assert file.path == "scripts/run.ps1"


@both_formats
def test_a_large_member_is_hashed_and_the_rest_are_read(pack, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    large, small = read_archive(pack(("large", b"x" * 11), ("small", b"x")), "update")
    assert (large.content, large.size, small.content) == (None, 11, b"x")


@both_formats
@pytest.mark.parametrize("name", ["../a", "a/../../b", "/etc/a", "..\\a", "C:\\a"])
def test_a_path_that_escapes_is_refused(pack, name):
    assert "outside the archive's folder" in refusal(pack((name, b"")))


@both_formats
@pytest.mark.parametrize("again", ["a/b", "./a//b"])
def test_a_name_given_twice_is_refused(pack, again):
    assert "appears twice" in refusal(pack(("a/b", b"shown"), (again, b"installed")))


def test_a_file_under_a_link_is_refused():
    content = tar_of(("a", b""), ("a/b", b""), type=tarfile.SYMTYPE, linkname="elsewhere")
    assert "both a folder and a file or link" in refusal(content)


@both_formats
def test_expansion_stops_at_the_limit(pack):
    content = pack(("zeros", bytes(3 * limits.MEBIBYTE)))
    assert "expands to more than 2 MiB" in refusal(content, limit=2 * limits.MEBIBYTE)


@both_formats
def test_too_many_members_are_refused(pack, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 3)
    assert "more than 3 members" in refusal(pack(*((name, b"") for name in "abcd")))


def test_huge_tar_headers_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert "its headers" in refusal(tar_of(("a", b""), pax_headers={"comment": "x" * 2000}))


def test_an_encrypted_member_is_refused():
    content = bytearray(zip_of(("a", b"text")))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    assert "a is encrypted" in refusal(bytes(content))


SECOND_NAME = struct.pack("<HHBL", 0x7075, 5 + len("SKILL.md"), 1, 0) + b"SKILL.md"
REFUSED = {
    "special file": zip_of(("a", b""), external_attr=stat.S_IFCHR << 16),
    "is a device": tar_of(("a", b""), type=tarfile.CHRTYPE),
    "FIFO": tar_of(("a", b""), type=tarfile.FIFOTYPE),
    "hard link": tar_of(("a", b""), type=tarfile.LNKTYPE, linkname="b"),
    "other than deflate": zip_of(("a", b""), compress_type=zipfile.ZIP_BZIP2),
    "two different names": zip_of(("notes.txt", b""), extra=SECOND_NAME),
    "its listing leaves out": zip_of(("a", b"")) + zip_of(("b", b"")),
    "after its last readable member": tar_of(("a", b"")) + tar_of(("b", b"")),
    "headers are too large": tarfile.TarInfo.create_pax_global_header({"comment": "x" * 300}),
    "sparse file": tar_of(("a", b""), pax_headers={"GNU.sparse.major": "1"}),
    "a sparse file": tar_of(("a", b""), type=tarfile.GNUTYPE_SPARSE),
    "malformed header": tar_of(("a", b"2 2 2 2 =\n"), type=tarfile.XHDTYPE),
    "a malformed header": tar_of(("a", b""), pax_headers={"comment": "1" * 200}),
    "too long a path": tar_of(("a/" * 300 + "b", b"")),
    "is not a tar archive": gzip.compress(b"text"),
    "not a zip or tar archive": b"text",
    "is damaged": zip_of(("a", b"text"))[:-30],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_an_odd_archive_is_refused_with_its_reason(reason):
    assert reason in refusal(REFUSED[reason])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([zip_of, tar_of]), st.dictionaries(st.integers(0, 1200), st.binary()))
def test_any_damage_gives_members_or_a_source_error(pack, edits):
    content = bytearray(pack(("a/SKILL.md", b"text"), ("a/b", b"more")))
    for at, replacement in edits.items():
        content[at % len(content) : at % len(content) + len(replacement)] = replacement
    try:
        members = read_archive(bytes(content), "update")
    except SourceError as error:
        assert error.cause.startswith("update ")
    else:
        assert all(".." not in member.path.split("/") for member in members)


def test_diff_reviews_a_download_against_the_installed_skill(skill):
    def diff():
        return skillgate("diff", skill, skill.parent / "update.skill", "--format", "json")

    subprocess.run(["tar", "czf", "update.skill", "brief"], cwd=skill.parent, check=True)
    assert diff().status == 0
    (skill / "scripts/run.sh").chmod(0o644)
    (change,) = diff().json["changes"]
    assert [file["path"] for file in change["files"]] == ["scripts/run.sh"]
    (skill.parent / "update.skill").write_bytes(zip_of(("../SKILL.md", b"")))
    assert diff().status == 2


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_zip_from_finder_or_windows_equals_its_folder(tmp_path, separator):
    members = {"brief/SKILL.md": b"Read.\n", "brief/notes/a.md": b"A.\n"}
    write_files(tmp_path, members | {"brief/notes/.git/hooks/update.sample": b"#!/bin/sh\n"})
    members["__MACOSX/brief/._SKILL.md"] = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"
    packed = tmp_path / "brief.zip"
    packed.write_bytes(zip_of(*((n.replace("/", separator), c) for n, c in members.items())))
    assert skillgate("diff", tmp_path / "brief", packed).status == 0
    packed.write_bytes(zip_of(*members.items(), ("__MACOSX/brief/._run.sh", b"echo hidden\n")))
    assert "echo hidden" in skillgate("diff", tmp_path / "brief", packed).out
