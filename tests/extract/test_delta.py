from dataclasses import replace
from types import SimpleNamespace

import pytest

from skillgate.analysis import extract
from skillgate.analysis.extract import files, reader
from skillgate.core import limits
from skillgate.core.model import File, Mode, Severity, Snapshot, UnitType
from tests.extract.observing import RUN_TIME, change, delta, snapshot, statuses

PNG = b"\x89PNG\r\n\x1a\n" + bytes(64)


def hook(command):
    return f'{{"hooks": {{"Stop": [{{"hooks": [{{"command": "{command}"}}]}}]}}}}'


@pytest.mark.parametrize(
    ("name", "before", "after", "value", "detail"),
    [
        (
            "a.sh",
            "curl https://a.test",
            "curl -d x https://a.test",
            "a.test",
            "was fetch, now send",
        ),
        ("a.sh", "echo < /etc/x", "echo > /etc/x", "/etc/x", "was read, now write"),
        ("a.md", "https://github.com/a/x", "https://github.com/b/x", "github.com", "new owner: b"),
        ("requirements.txt", "a==1", "a==2", "pypi:a", "now ==2 (was ==1)"),
        ("requirements.txt", "a==1", "a", "pypi:a", "now unpinned (was ==1)"),
        (
            "a.sh",
            "pip install a # https://i.test\ncurl https://i.test",
            "pip install a -i https://i.test\ncurl https://i.test",
            "pypi:a",
            "now unpinned from https://i.test (was unpinned)",
        ),
        ("hooks.json", hook("echo a"), hook("echo b"), "Stop", "now echo b (was echo a)"),
        (
            "hooks.json",
            hook("echo " + "x " * 99 + "a"),
            hook("echo " + "x " * 99 + "b"),
            "Stop",
            "now has b (in place of a)",
        ),
        (
            "SKILL.md",
            "---\ndisable-model-invocation: yes\n---\n",
            "---\ndisable-model-invocation: no\n---\n",
            "disable-model-invocation",
            "",
        ),
        (
            "uv.lock",
            'name = "a"\nversion = "1"\n',
            'name = "a"\nversion = "2"\n',
            "lockfile:uv.lock",
            "1 added or changed: a 2",
        ),
        ("a.sh", "curl $1", "curl $1\ncurl $2", RUN_TIME, "in a new or changed line"),
    ],
)
def test_widened(name, before, after, value, detail):
    found = delta({name: before}, {name: after}).capabilities
    (item,) = (each for each in found if not each.detail.startswith("was low"))
    assert (item.status, item.value, item.detail) == ("widened", value, detail)


def test_a_removal_is_located_in_the_old_tree():
    (item,) = delta({"a.sh": "true\njq ."}, {"a.sh": "true"}).capabilities
    assert (item.status, item.locations[0].side, item.locations[0].line) == ("removed", "before", 2)


@pytest.mark.parametrize(
    ("unchanged", "added"),
    [
        ({"b.sh": "git -C x push"}, {"a.md": "Run `git push`."}),
        ({"b.sh": "git log"}, {"a.md": "Do it with `git`."}),
        ({"b.py": "import PIL"}, {"a.py": "from PIL import Image"}),
        ({"requirements.txt": "Pillow\nkafka-python"}, {"a.py": "import PIL, kafka"}),
        ({"b.sh": "echo < $HOME/.a/b"}, {"a.md": "It is in ~/.a/b, under ~/.a"}),
        ({"lib/util2.py": ""}, {"a.py": "import util2"}),
        ({"lib.sh": "greet() { :; }"}, {"a.sh": "greet"}),
    ],
)
def test_what_an_unchanged_file_has_is_neither_new_nor_removed(unchanged, added):
    assert statuses(unchanged, unchanged | added) == set()
    assert statuses(unchanged | added, unchanged) == set()


def test_a_forbidden_command_is_not_known():
    before, after = {"a.md": "Never run `git push`."}, {"a.md": "Always run `git push`."}
    assert statuses(before, after) == {"new command git push"}


def test_a_file_named_after_a_program_does_not_hide_it():
    assert statuses({}, {"curl": "", "a.sh": "curl"}) == {"new command curl"}


def test_unchanged_files_without_a_clue_are_not_parsed(monkeypatch):
    read = []
    monkeypatch.setattr(reader, "observe", lambda *a: read.append(a[0]) or files.observe(*a))
    kept = {"b.sh": "sort", "c.sh": "jq"}
    assert statuses(kept, kept | {"a.sh": "jq"}) == set()
    assert read == ["a.sh", "c.sh"]


def test_executable_bits():
    script = ("echo hi\n", Mode.EXECUTABLE)
    assert statuses({"a.sh": "echo hi\n"}, {"a.sh": script}) == {"new permission a.sh"}
    assert statuses({"a.sh": script}, {"bin/b.sh": script}) == set()


def test_links_and_submodules():
    after = {"in": ("a.md", Mode.LINK), "out": ("/srv/x", Mode.LINK), "m": ("ab", Mode.SUBMODULE)}
    assert statuses({}, after) == {"new path /srv/x", "new dependency git:m"}
    assert [gap.path for gap in delta({}, after).gaps] == ["skills/s/out"]
    assert statuses(after, after | {"m": ("cd", Mode.SUBMODULE)}) == {"widened dependency git:m"}


@pytest.mark.parametrize(
    ("name", "content", "inert"),
    [
        ("a.png", PNG, True),
        ("a.png", b"\x7fELF" + bytes(64), False),
        ("a.png", (PNG, Mode.EXECUTABLE), False),
        ("a.so", PNG, False),
        ("a.rb", "system 'id'", False),
        ("a.json", "{", False),
        ("a.sh", "perl -e 'print 1'", False),
    ],
)
def test_gaps(name, content, inert):
    assert [gap.inert for gap in delta({}, {name: content}).gaps] == [inert]
    assert delta({name: content}, {name: content, "a.md": ""}).gaps == ()


def test_a_file_too_large_to_hold_is_a_gap():
    after = Snapshot.of("", [File("big.sh", Mode.FILE, "0" * 64, 1 << 30, None)])
    (result,) = extract.compare([replace(change({}, {}), after=after)])
    assert [gap.reason for gap in result.gaps] == ["too large to analyse"]


def test_a_failing_extractor_is_a_gap_and_the_rest_is_analysed(monkeypatch):
    monkeypatch.setattr("skillgate.analysis.extract.languages.python.read", lambda *_: 1 / 0)
    result = delta({}, {"a.py": "x = 1", "b.sh": "id"})
    assert [gap.reason for gap in result.gaps] == ["analysis failed (ZeroDivisionError)"]
    assert [item.value for item in result.capabilities] == ["id"]


def test_a_moved_skill_shows_only_what_differs():
    old = snapshot({"a.sh": "id"}, "skills/old")
    removal = replace(change({"a.sh": "id"}, {}), moved_to="skills/new")
    addition = replace(change({}, {"a.sh": "id; jq"}), moved_from=old)
    gone, arrived = extract.compare([removal, addition])
    assert gone == extract.Delta()
    assert [item.value for item in arrived.capabilities] == ["jq"]


def test_a_policy_has_no_capabilities():
    policy = change({}, {"policy.toml": 'deny = ["https://a.test"]'}, UnitType.POLICY)
    assert extract.compare([policy]) == [extract.Delta()]


def test_severity_leads_with_secrets_and_folds_links_away():
    after = {"a.md": "[d](https://d.test)", "a.sh": "sort ~/.ssh/k", "a.py": "U = 'https://u.test'"}
    rated = {item.value: item.severity for item in delta({}, after).capabilities}
    assert rated == {
        "d.test": Severity.INFO,
        "sort": Severity.INFO,
        "u.test": Severity.MEDIUM,
        "~/.ssh/k": Severity.CRITICAL,
    }


def test_a_snippet_is_one_short_line_and_never_cuts_a_word():
    (item,) = delta({}, {"a.sh": "id " + "x " * 100 + "s3cret" * 50}).capabilities
    assert item.locations[0].snippet == "id " + "x " * 100 + "…"


def test_a_unit_out_of_time_reads_its_small_files_and_names_the_rest(monkeypatch):
    clock = [0]

    def slowly(name, *rest):
        observed = files.observe(name, *rest)
        clock[0] += limits.ANALYSIS_UNIT_SECONDS
        return observed

    monkeypatch.setattr(reader, "time", SimpleNamespace(thread_time=lambda: clock[0]))
    monkeypatch.setattr(reader, "observe", slowly)
    found = delta({}, {"a.sh": "sort\n" * 50, "z.sh": "jq"})
    assert [item.value for item in found.capabilities] == ["jq"]
    assert [(gap.path[-4:], gap.inert) for gap in found.gaps] == [("a.sh", False)]


def test_a_lone_carriage_return_ends_a_line():
    found = delta({}, {"requirements.txt": "# tools\n# pinned\rrequests\rrich\n"})
    assert [(item.value, item.locations[0].line) for item in found.capabilities] == [
        ("pypi:requests", 2),
        ("pypi:rich", 2),
    ]


@pytest.mark.parametrize(
    ("name", "code", "package"),
    [
        ("a.go", 'import "a.test/m/sub"', "go:a.test/m"),
        ("a.R", "library(sf)", "cran:sf"),
        ("a.sh", "Rscript -e 'library(sf)'", "cran:sf"),
    ],
)
def test_a_language_without_a_parser_gives_its_packages_and_is_still_named(name, code, package):
    found = delta({}, {name: code})
    assert package in {item.value for item in found.capabilities}
    assert len(found.gaps) == 1


@pytest.mark.parametrize("installed", ["a.test/m@v1.0.0", "a.test/m/sub@v1.0.0"])
def test_importing_an_installed_go_package_adds_nothing(installed):
    before = {"a.md": f"`go get {installed}`"}
    assert statuses(before, {**before, "b.md": '```go\nimport "a.test/m/sub"\n```'}) == set()


def test_a_chart_from_another_repository_is_widened():
    before, after = ({"a.sh": f"helm install db {source}/redis"} for source in ("acme", "other"))
    assert statuses(before, after) == {"widened dependency helm:redis"}


def test_a_script_of_the_unit_run_by_its_bare_name_is_not_a_command():
    before = {"scripts/sync.sh": "true"}
    assert statuses(before, {**before, "a.md": "```sh\nsync.sh --all\n```"}) == set()


def test_an_unknown_target_is_called_removed_only_if_no_untouched_file_could_have_one():
    [gone] = (c for c in delta({"a.sh": "$1"}, {"a.sh": "true"}).capabilities)
    assert (gone.value, gone.status) == (RUN_TIME, "removed")
    other = {"b.sh": "$2"}
    assert not delta({"a.sh": "$1", **other}, {"a.sh": "true", **other}).capabilities
