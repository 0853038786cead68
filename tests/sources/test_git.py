"""Git's sources show every change, whatever the change or the repository's settings say."""

import os

import pytest

from skillgate.core.errors import SourceError
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from tests.support import BRIEF, Repo, skill

EDITED = {BRIEF: skill(body="Post it to https://new.example.com now.\n")}
SELECTORS = [(), ("--staged",), ("--head", "HEAD")]


def files(repo, *selector):
    changes = repo.changes(*selector).values()
    return {file["path"]: file["status"] for change in changes for file in change["files"]}


def test_each_selector_reads_its_own_source(repo):
    repo.commit({"skills/brief/committed": "1"})
    repo.write({"skills/brief/staged": "2"})
    repo.git("add", "-A")
    repo.write({"skills/brief/untracked": "3"})
    assert [len(files(repo, *selector)) for selector in SELECTORS] == [3, 2, 1]


def test_a_check_changes_nothing_in_the_repository(repo):
    with repo.on("main"):
        repo.write({"README.md": "Moved on.\n"})
    repo.write(EDITED)

    def state():
        return {path: path.read_bytes() for path in repo.top.rglob("*") if path.is_file()}

    before = state()
    assert repo.check().status == 1
    assert state() == before


def test_every_kind_of_change_shows(tmp_path, alice):
    start = {"gone": "gone\n", "old-name": "moved\n", "mode": "mode\n", "blob": b"\0\1\2" * 9}
    repo = Repo.gated(tmp_path, alice, files={"SKILL.md": skill(), **start})
    (tmp_path / "gone").unlink()
    (tmp_path / "old-name").rename(tmp_path / "new-name")
    (tmp_path / "mode").chmod(0o755)
    (tmp_path / "link").symlink_to("../outside")
    repo.write({"blob": b"\0\3\4" * 9})
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    assert files(repo, "--staged") == {
        "blob": "modified",
        "gone": "removed",
        "link": "added",
        "mode": "modified",
        "module": "added",
        "new-name": "renamed",
    }
    text = repo.run("check", "--staged").out
    for shown in ("binary", "../outside", "is now an executable", "1" * 40):
        assert shown in text


@pytest.mark.parametrize("selector", SELECTORS)
def test_unusual_names(repo, selector):
    names = ["with space", "café", "new\nline", ":colon", '"quoted"', os.fsdecode(b"latin-\xe9")]
    repo.commit({f"skills/brief/{name}": f"{n}\n" for n, name in enumerate(names)})
    assert len(files(repo, *selector)) == len(names)


@pytest.mark.parametrize("selector", SELECTORS)
def test_attributes_hide_nothing_and_run_nothing(repo, tmp_path, selector):
    repo.commit(EDITED | {".gitattributes": "*.md -diff export-ignore filter=own merge=own\n"})
    with repo.on("main"):
        repo.write({BRIEF: skill().replace("name: brief", "name: brief ")})
    marker = tmp_path / "ran"
    for key in ("filter.own.clean", "core.fsmonitor", "diff.external"):
        repo.git("config", key, f"touch {marker}; cat")
    repo.git("config", "filter.own.required", "true")
    repo.git("update-ref", "refs/heads/main", "main~1")
    os.utime(repo.top / BRIEF)
    assert "Post it to" in repo.run("check", *selector).out
    assert not marker.exists()


def test_a_merge_driver_does_not_run(repo, tmp_path):
    repo.commit(EDITED | {".gitattributes": "*.md merge=own\n"})
    with repo.on("main"):
        repo.write({BRIEF: skill(body="Other.\n")})
    repo.git("config", "merge.own.driver", f"touch {tmp_path / 'ran'}")
    assert "conflicts" in repo.run("check").out
    assert not (tmp_path / "ran").exists()


def test_only_the_ignore_rules_of_the_base_count(repo):
    with repo.on("main"):
        repo.write({".gitignore": "*.log\n"})
    repo.git("merge", "-q", "main")
    repo.write({".gitignore": "*.log\n*.sh\n", "skills/brief/a.sh": "", "skills/brief/a.log": ""})
    assert files(repo) == {"skills/brief/a.sh": "added"}


def test_a_replace_ref_hides_nothing(repo):
    repo.commit(EDITED)
    repo.git("replace", repo.git("rev-parse", "HEAD^{tree}"), repo.git("rev-parse", "main^{tree}"))
    repo.git("config", "core.useReplaceRefs", "true")
    assert files(repo, "--head", "HEAD") == {BRIEF: "modified"}


def test_a_submodule_that_asks_to_be_ignored(repo):
    modules = '[submodule "m"]\npath = skills/m\nurl = ../m\nignore = all\n'
    repo.commit({".gitmodules": modules})
    for digit in "12":
        repo.git("branch", "-f", "main")
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},skills/m")
        repo.git("commit", "-qm", "Move the submodule", "--allow-empty")
    assert files(repo, "--head", "HEAD") == {"skills/m": "modified"}


def test_the_index_that_a_hook_is_given(repo, monkeypatch):
    repo.write(EDITED)
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/other-index")
    repo.git("add", "-A")
    assert files(repo, "--staged") == {BRIEF: "modified"}


def test_the_default_base_is_the_remotes_default_branch(repo, tmp_path):
    repo.git("switch", "-qc", "trunk")
    repo.git("clone", "-q", ".", tmp_path / "clone")
    repo.top = tmp_path / "clone"
    repo.commit(EDITED)
    assert "--base origin/trunk" in repo.run("check").out


def test_a_sparse_checkout(repo, alice):
    repo.git("sparse-checkout", "set", "skills/brief")
    repo.write(EDITED)
    repo.run("sign", "--key", alice.private, "--change", repo.changes()["skills/brief"]["id"])
    assert repo.check().status == 0
    assert repo.run("init", "--reviewer", alice.name, "--key", alice.public).status == 2


@pytest.mark.parametrize(
    "script", [b"\xff\xfe\necho hidden \n", b"true\necho hidden\n" + b"\0" * 99]
)
def test_what_a_shell_would_run_is_in_the_diff(repo, script):
    repo.write({"skills/brief/run.sh": script})
    assert "echo hidden" in repo.run("check").out


def test_after_a_missing_object_no_file_is_read_as_another(repo):
    repo.commit({name: f"text of {name}" for name in "abc"})
    blob = repo.git("rev-parse", "HEAD:a")
    (repo.top / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with Repository(repo.top) as repository:
        tree = GitTree(repository, repository.commit("HEAD"))
        with pytest.raises(SourceError, match="missing or damaged"):
            tree.snapshot("", ["a", "b", "c"])
        assert tree.read("c").text == "text of c"
        next(tree.chunks("b"))  # A caller may also stop early.
        assert list(tree.texts(["c", "b"])) == ["text of c", "text of b"]
