"""What must hold of any two trees."""

import tempfile
from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

import skillgate
from skillgate.analysis.linediff import diff_files
from skillgate.core.model import ABSENT, File, FilePair, Mode, Snapshot
from skillgate.core.tree import MemoryTree, ancestors
from skillgate.scope.changes import compare
from skillgate.scope.units import Scope
from tests.support import Repo, write_files

PARTS = ["a", "b c", "é", "skills", "SKILL.md", "hooks", "plugin.yaml", ".skillgate", "approvals"]
paths = st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("/".join)
contents = st.one_of(st.binary(max_size=12), paths.map(str.encode))
entries = st.tuples(contents, st.sampled_from(list(Mode)))


def possible(files):
    """Without the files that stand where another needs a folder."""
    folders = {folder for path in files for folder in ancestors(path)}
    return {path: entry for path, entry in files.items() if path not in folders}


trees = st.dictionaries(paths, entries, max_size=8).map(possible)


def files_of(tree):
    return [File.of(path, *entry) for path, entry in tree.items()]


@given(trees, trees)
def test_digests_are_equal_only_for_equal_trees(one, other):
    digests = {Snapshot.of("", files_of(tree)).digest for tree in (one, other)}
    assert (len(digests) == 1) == (one == other)


@given(trees, st.data())
def test_any_one_change_of_byte_mode_or_path_changes_the_digest(tree, data):
    assume(tree)
    path = data.draw(st.sampled_from(sorted(tree)))
    content, mode = tree[path]
    rest = {name: entry for name, entry in tree.items() if name != path}
    other_mode = data.draw(st.sampled_from([m for m in Mode if m is not mode]))
    edits = [
        {path: (content + b"\0", mode)},
        {path: (content, other_mode)},
        {path + "x": tree[path]},
    ]
    versions = [tree, rest, *(rest | edit for edit in edits)]
    assert len({Snapshot.of("", files_of(version)).digest for version in versions}) == 5


def test_the_digest_is_the_documented_one():
    assert ABSENT == "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    file = File.of("skills/a/SKILL.md", b"")
    listed = f"8:SKILL.md,4:file,64:{file.sha256},".encode()
    assert Snapshot.of("skills/a", [file]).digest == f"sha256:{File.of('', listed).sha256}"


@given(trees)
def test_a_tree_against_itself_gives_nothing(tree):
    result = compare(MemoryTree(files_of(tree)), MemoryTree(files_of(tree)), Scope())
    assert (result.changes, result.ungated, result.approvals) == ((), (), ())


@settings(max_examples=max(400, settings().max_examples))
@given(trees, trees, st.booleans())
def test_every_changed_file_is_in_a_digest_or_is_declared_outside(old, edits, everything):
    new = possible(old | edits)
    result = compare(
        MemoryTree(files_of(old)), MemoryTree(files_of(new)), Scope(everything=everything)
    )
    covered = [f.path for c in result.changes for f in {*c.before.files} ^ {*c.after.files}]
    changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    assert {*covered, *result.ungated, *result.approvals} == changed.union(result.newly_gated)
    assert all(change.before.digest != change.after.digest for change in result.changes)
    assert not (everything and (result.ungated or result.approvals))


lines = st.lists(st.sampled_from(["a", "b", "\n", "\n", "\r", "@@ -1 +1 @@", "\\", "é", "\0"]))


@given(lines.map("".join), lines.map("".join))
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    pair = FilePair(File.of("f", old.encode()), File.of("f", new.encode()))
    assume(pair.old.text is not None and pair.new.text is not None)
    rows = [line for hunk in diff_files([pair])[0].hunks for line in hunk.lines]
    old_lines = [f"{line}\n" for line in old.split("\n")]
    old_lines[-1] = old_lines[-1][:-1]
    removed = {row.old_number for row in rows if row.sign == "-"}
    result = [line for number, line in enumerate(old_lines, 1) if number not in removed]
    for row in rows:
        if row.sign == "+":
            result.insert(row.new_number - 1, row.text + "\n" * row.ends_line)
    assert "".join(result) == new


skill_files = st.dictionaries(st.sampled_from(["a.md", "b c/é.txt", "d"]), st.binary(max_size=30))


@settings(max_examples=10)
@given(skill_files, skill_files)
def test_the_git_folder_and_patch_sources_agree(old, new):
    assume(old != new)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        repo = Repo(top / "repo")
        for name, files in ("old", old), ("new", new):
            files = {f"s/{path}": content for path, content in (files | {"SKILL.md": "x"}).items()}
            write_files(top / name, files)
            repo.git("rm", "-rq", "--ignore-unmatch", ".")
            repo.commit(files)
        repo.git("diff", "--binary", f"--output={top / 'patch'}", "HEAD~1", "HEAD")
        reports = [
            skillgate.diff(top / "old", top / "new"),
            skillgate.check(repo.top, base="HEAD~1"),
            skillgate.check(repo.top, base="HEAD~1", head="HEAD"),
            skillgate.check(repo.top, base="HEAD~1", patch=top / "patch"),
        ]
    assert len({tuple(judged.review for judged in report.changes) for report in reports}) == 1
