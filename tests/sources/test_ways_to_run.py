"""However a skill runs a file, the file is gated, whether skills are searched for or all read."""

import pytest

from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.scope import search
from skillgate.scope.changes import compare
from skillgate.scope.references import Memo
from skillgate.scope.units import Scope
from tests.sources.test_units import tree, units
from tests.support import Repo

USED = Scope(used_only=True)
SKILL = "skills/s/SKILL.md"


def told(command, target, beside=None):
    return pytest.param({SKILL: f"Run `{command}`.", **(beside or {})}, target, id=command)


def coded(script, code, target, beside=None):
    files = {SKILL: "Go on.", f"skills/s/{script}": code, **(beside or {})}
    return pytest.param(files, target, id=code)


def said(sentence, target, beside=None):
    return coded("SKILL.md", sentence, target, beside)


WAYS = [
    said(
        "```sh\nnpm run \\\n  ship\n```",
        "ops/ship.js",
        {"package.json": '{"scripts": {"ship": "node ops/ship.js"}}'},
    ),
    said("```sh\npytest -q \\\n  --rootdir . \\\n  checks\n```", "checks/test_a.py"),
    # A file by its name.
    told("bash deploy", "deploy"),
    told("psql -f schema.sql", "schema.sql"),
    told("source .envrc", ".envrc"),
    told("./start.command", "start.command"),
    told("awk -freport.awk data", "report.awk"),
    told("java Main.java", "Main.java"),
    told("sqlite3 app.db <seed.sql", "seed.sql"),
    told("jq -f filter.jq", "filter.jq"),
    told("osascript notify.scpt", "notify.scpt"),
    told("papermill report.ipynb out", "report.ipynb"),
    told("env A=1 timeout 5 nohup sh nightly &", "nightly"),
    told("BASH_ENV=prelude bash -c true", "prelude"),
    told("ssh host.test sh <remote", "remote"),
    told("docker run -v $PWD:/app image /app/ops/job.sh", "ops/job.sh"),
    told("$(git rev-parse --show-toplevel)/release", "release"),
    coded("run.sh", "bash release", "release"),
    coded("run.py", 'subprocess.run(["sh", "release"])', "release"),
    coded("SKILL.md", "Then start it with bash deploy.", "deploy"),
    # A module.
    told("python3 -Im bravo", "bravo.py"),
    told("python3 -mbravo", "bravo.py"),
    told("python3 -m unittest delta.test_all", "delta/test_all.py"),
    told("python -m pkg.tool", "pkg/tool/__main__.py"),
    told("uvicorn server.app:app", "server/app.py"),
    told("gunicorn 'wsgi:create()'", "wsgi.py"),
    told("celery -A shop.jobs worker", "shop/__init__.py"),
    told("flask --app site run", "site.py"),
    told("npx tsx tools/lima", "tools/lima.ts"),
    told("node -e \"require('./lib/mike')\"", "lib/mike.js"),
    told("java -cp src com.acme.Main", "src/com/acme/Main.java"),
    told("perl -Ilib -MAcme::Job -e go", "lib/Acme/Job.pm"),
    told("lua -l prelude", "prelude.lua"),
    coded("run.py", 'runpy.run_module("hotel.job")', "hotel/job.py"),
    coded("run.py", "import a", "b.py", {"a.py": "import b"}),
    coded("run.py", "import p.a", "p/q/b.py", {"p/a.py": "from .q import b"}),
    coded("run.sh", "python - <<E\nfrom tools import sync\nE", "tools/sync.py"),
    coded("SKILL.md", "Run python -m sync to finish.", "sync.py"),
    coded("SKILL.md", "Finish with python -m tools.sync", "tools/sync.py"),
    coded("run.ts", 'import "@/lib/u"', "src/lib/u.ts"),
    # A folder.
    told("python3 tools/charlie", "tools/charlie/__main__.py"),
    told("node tools/kilo", "tools/kilo/start.js"),
    told("go run ./cmd/foxtrot", "cmd/foxtrot/main.go"),
    told("go test ./pkg/...", "pkg/deep/a_test.go"),
    told("pytest checks", "checks/test_a.py"),
    told("terraform -chdir=infra apply", "infra/main.tf"),
    told("helm install shop charts/shop", "charts/shop/templates/job.yaml"),
    told("kubectl apply -k overlays/prod/", "overlays/prod/kustomization.yaml"),
    told("docker build ops", "ops/entry.sh"),
    told("run-parts jobs.d", "jobs.d/10-sync"),
    told("(cd web && npm start)", "web/server.js"),
    coded(
        "SKILL.md", "1. Check:\n   ```\n   bats checks  # all of the tests\n   ```", "checks/a.bats"
    ),
    coded("run.py", 'run(["pytest", "checks/"])', "checks/test_a.py"),
    coded("run.js", 'spawn("node", ["worker"])', "worker/main.js"),
    coded("run.sh", 'for job in jobs/*; do "$job"; done', "jobs/sync"),
    coded(
        "run.sh", "sh ops/all.sh", "ops/b.sh", {"ops/all.sh": 'for f in "$here"/*.sh; do :; done'}
    ),
    # A program that needs no file name.
    coded("run.py", 'Connection("localhost").local("make deploy")', "Makefile"),
    told("make", "ops/a.sh", {"Makefile": "include rules.mk", "rules.mk": "a:\n\tsh ops/a.sh"}),
    told("just ship", "justfile"),
    told("task ship", "Taskfile.yml"),
    told("mise run ship", ".mise.toml"),
    told("gulp build", "gulpfile.js"),
    told("npx vite build", "vite.config.ts"),
    told("pre-commit run", ".pre-commit-config.yaml"),
    told("vagrant up", "Vagrantfile"),
    told("bundle exec rake", "Rakefile"),
    told("invoke ship", "tasks.py"),
    told("nox -s lint", "noxfile.py"),
    told("pytest -q", "conftest.py"),
    told("pip install -e .", "setup.py"),
    told("docker build .", "entry.sh", {"Dockerfile": 'ENTRYPOINT ["/srv/entry.sh"]'}),
    told("docker compose up", "api/a.py", {"compose.yaml": "services:\n  a:\n    build: api\n"}),
    told("honcho start", "web.py", {"Procfile": "web: gunicorn web:app"}),
    told("uv run golf", "golf/cli.py", {"pyproject.toml": 'golf = "golf.cli:main"'}),
    told("node .", "start.js", {"package.json": '{"main": "start.js"}'}),
    told(
        "yarn all", "a.js", {"package.json": '{"scripts": {"all": "run-s b:*", "b:a": "node a"}}'}
    ),
    told("npm ci", "a.js", {"package.json": '{"scripts": {"postinstall": "node a.js"}}'}),
    coded(
        "run.js",
        'require("@acme/o")',
        "pkgs/x/e.js",
        {"package.json": '{"workspaces": ["pkgs/*"]}'},
    ),
    coded(
        "run.ts", 'import "@/u"', "app/u.ts", {"tsconfig.json": '{"paths": {"@/*": ["./app/*"]}}'}
    ),
    coded("SKILL.md", "Finish with npm run build.", "package.json"),
    pytest.param(
        {
            SKILL: f"With node, {'go on ' * 20}and npm, {'go on ' * 48}and `npm run all`.",
            "package.json": '{"scripts": {"all": "node a.js"}}',
        },
        "a.js",
        id="a package's script at the end of a long line",
    ),
    # A project whose imports cannot be followed.
    told("cargo run", "src/deep/util.rs", {"Cargo.toml": "[package]"}),
    told("cargo run --manifest-path h/Cargo.toml", "h/src/main.rs", {"h/Cargo.toml": ""}),
    told("go run .", "internal/a/b.go", {"go.mod": "module example.com/m"}),
    told("./gradlew run", "app/src/A.kt", {"build.gradle": ""}),
    told("mvn exec:java", "core/src/A.java", {"pom.xml": ""}),
    told("dotnet run", "Deep/Program.cs", {"App.csproj": ""}),
    told("cmake -B out", "lib/a.h", {"CMakeLists.txt": ""}),
    told("mix ship", "lib/mix/tasks/a.ex", {"mix.exs": ""}),
    told("julia main.jl", "lib/Other.jl", {"main.jl": "using Other"}),
    coded("run.rb", 'require_relative "../../lib/bravo"', "lib/bravo.rb"),
    coded("run.pl", "use Charlie;", "lib/Charlie.pm"),
    coded("run.lua", 'require("lib.delta")', "lib/delta.lua"),
    coded("run.ps1", "Import-Module Echo", "lib/Echo.psm1"),
    coded("run.php", "new Acme\\Job();", "app/Job.php"),
    coded("run", "#!/usr/bin/env ruby\nrequire 'job'", "lib/job.rb"),
    # A script that is found from somewhere else.
    told("$TOOLS/sync.sh", "tools/sync.sh"),
    told("sh checkout/tools/sync.sh", "tools/sync.sh"),
    told("sh my\\ tools/sync", "my tools/sync"),
    said("Run the sync.py script.", "tools/sync.py"),
    said("In `web/`, run `npm start`.", "web/package.json"),
    said("Go to the ops folder and run `make`.", "ops/Makefile"),
    said("In tools, run `python -m sync`.", "tools/sync.py"),
    # A path that is partly filled in later.
    told("sh deploy-$TARGET.sh", "deploy-live.sh"),
    told("sh jobs/step?.sh", "jobs/step1.sh"),
    coded("run.sh", "sh jobs/${name}/run", "jobs/a/run"),
    coded("run.py", 'open(f"prompts/{name}.md")', "prompts/a.md"),
    coded("run.py", 'open("prompts/" + name + ".md")', "prompts/a.md"),
    coded("run.js", "require(`../../plugs/${name}`)", "plugs/a.js"),
    # An installed command.
    told("acme ship", "core/cli.py", {"pyproject.toml": 'acme = "core.cli:main"'}),
    told("acme sync", "core/cli.py", {"setup.py": 'setup(e=["acme=core.cli:main"])'}),
    told("npx acme", "pkgs/c/go.js", {"pkgs/c/package.json": '{"bin": {"acme": "go.js"}}'}),
    told("acme build", "c/src/main.rs", {"c/Cargo.toml": 'name = "acme"'}),
    # What a program reads from elsewhere.
    told("cargo build", ".cargo/config.toml"),
    told("git commit", "lint", {".husky/pre-commit": "sh lint"}),
    told("npm install", "package-lock.json"),
    told("pip install -r requirements.txt", "base.txt", {"requirements.txt": "-r base.txt"}),
    told("pnpm -F web build", "apps/web/package.json", {"pnpm-workspace.yaml": "- apps/*"}),
    told("helm install shop charts --set mode to", "charts/job.yaml"),
    # An order in a sentence, and a document that gives one in its turn.
    said("Run every script in ops/checks/.", "ops/checks/a.sh"),
    said("Follow the rules\nin `docs/rules/`.", "docs/rules/a.md"),
    said("The steps are in [the playbook](PLAYBOOK.md).", "PLAYBOOK.md"),
    said("Follow `CONTRIBUTING.md`.", "CONTRIBUTING.md"),
    said("Read docs/a.md.", "ops/x.sh", {"docs/a.md": "```\nsh ops/x.sh\n```"}),
    said("See docs/a.md.", "docs/b.md", {"docs/a.md": "Then follow [this](b.md)."}),
    # What an editor starts.
    pytest.param({}, "team.code-workspace", id="an editor's workspace"),
    pytest.param({}, ".github/workflows/copilot-setup-steps.yml", id="an agent's setup"),
    pytest.param({".vscode/tasks.json": '{"command": "sh warm"}'}, "warm", id="an editor's task"),
]


@pytest.mark.parametrize(("files", "target"), WAYS)
def test_a_file_that_a_skill_runs_is_gated(files, target):
    assert units(files | {target: "one"}, {target: "two"}, USED) == [f"support {target}"]


@pytest.mark.parametrize(("files", "target"), WAYS)
def test_windows_line_ends_hide_no_way(files, target):
    saved = {path: text.replace("\n", "\r\n") for path, text in files.items()}
    assert f"support {target}" in units(saved | {target: "one"}, {target: "two"}, USED)


def test_searching_with_git_finds_every_way_that_reading_does(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "FEW_FILES", 0)
    repo = Repo(tmp_path / "repo")
    with Repository(repo.top) as repository:

        def stored(files):
            stream = "commit refs/heads/x\ncommitter a <a@example.com> 0 +0000\ndata 0\n"
            for path, text in files.items():
                stream += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
            repository.run("fast-import", "--force", stdin=stream.encode())
            return GitTree(repository, repository.commit("refs/heads/x"))

        missed = []
        for way in WAYS:
            files, target = way.values
            after = tree(files | {target: "two"})
            if target in compare(stored(files | {target: "one"}), after, USED).ungated:
                missed.append(way.id)
    assert missed == []


def test_a_skill_that_holds_no_name_of_a_changed_file_is_not_read(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    skills = {f"skills/s{n}/SKILL.md": f"Run `sh tool{n}.sh`." for n in range(60)}
    repo.commit(skills | {"tool7.sh": "sh inner.sh", "inner.sh": "one"})
    repo.commit({"inner.sh": "two"})
    read, texts = [], GitTree.texts
    monkeypatch.setattr(GitTree, "texts", lambda t, paths: read.extend(paths) or texts(t, paths))
    with Repository(repo.top) as repository:
        trees = [GitTree(repository, repository.commit(name)) for name in ("HEAD^", "HEAD")]
        assert [change.unit.path for change in compare(*trees, USED).changes] == ["inner.sh"]
    assert [path for path in read if path in skills] == ["skills/s7/SKILL.md"]


def test_no_search_is_made_from_a_folder_that_outnumbers_the_skills(monkeypatch):
    files = {f"skills/s{n}/SKILL.md": f"Run `sh tests/t{n}.sh`." for n in range(60)}
    files |= {f"tests/t{n}.sh": "one" for n in range(70)}
    monkeypatch.setattr(search, "_clues", lambda *_: pytest.fail("A search was started."))
    edits = {"tests/t7.sh": "two", "tests/t67.sh": "two"}
    assert units(files, edits, USED) == ["support tests/t7.sh"]


@pytest.mark.parametrize(
    ("files", "spared"),
    [
        ({SKILL: "Add tests, then run the tests."}, "tests/test_a.py"),
        ({SKILL: "```\nUpdate the tests\n```"}, "tests/test_a.py"),
        ({SKILL: "Our code is in `tests/`."}, "tests/test_a.py"),
        ({SKILL: "Write `docs/plans/{name}.md`."}, "docs/plans/a.md"),
        ({SKILL: "Run it. Results go to out/."}, "out/a.json"),
        ({SKILL: "See docs/a.md.", "docs/a.md": "`tests/a.py` covers it."}, "tests/a.py"),
        ({SKILL: "Run `ls docs`."}, "docs/a.md"),
        ({SKILL: "Run `go run a/m.go`.", "a/m.go": "", "a/go.mod": ""}, "b/m.go"),
        ({SKILL: "Run `cat .gitignore`.", ".gitignore": "out/"}, "out/a.sh"),
        ({SKILL: "", "skills/s/a.py": 'def f():\n    """For tests."""'}, "tests/test_a.py"),
    ],
)
def test_what_nothing_runs_is_spared(files, spared):
    assert units(files | {spared: "one"}, {spared: "two"}, USED) == []


@pytest.mark.parametrize(("files", "target"), WAYS)
def test_the_file_is_held_whichever_lands_first(files, target):
    assert f"support {target}" in units(files, {target: "new"}, USED)
    for late in files.keys() - {target}:
        before = {path: text for path, text in files.items() if path != late} | {target: "quiet"}
        was_gated = units(before, {target: "other"}, USED)
        assert was_gated or f"support {target}" in units(before, {late: files[late]}, USED)


def test_a_manifest_cannot_take_over_a_command_unseen():
    files = {SKILL: "Run `acme ship`.", "core/cli.py": "landed quietly"}
    files["pyproject.toml"] = 'other = "core.cli:main"'
    edit = {"pyproject.toml": 'acme = "core.cli:main"'}
    held = ["support core/cli.py", "support pyproject.toml"]
    assert units(files, edit, USED) == held

    memo, before = Memo(), tree(files)
    compare(tree(files | {"core/cli.py": ""}), before, USED, memo=memo)
    assert len(compare(before, tree(files | edit), USED, memo=memo).changes) == len(held)


@pytest.mark.parametrize(
    ("caller", "call", "called"),
    [
        (".github/workflows/ci.yml", "run: sh ci/gate.sh", "ci/gate.sh"),
        (".github/workflows/ci.yml", "run: make gate", "Makefile"),
        (".github/workflows/ci.yml", "uses: ./ci/gate", "ci/gate/action.yml"),
        (".github/workflows/ci.yml", "uses: ./.github/workflows/b.yml", ".github/workflows/b.yml"),
        (".gitlab-ci.yml", "include: /ci/gate.yml", "ci/gate.yml"),
        (".circleci/config.yml", "run: ./gate", "gate"),
    ],
)
def test_both_ends_of_a_call_to_the_gate_in_ci_are_gated(caller, call, called):
    files = {caller: call, called: "skillgate check"}
    for path in files:
        assert units(files, {path: "true"}, USED) == [f"support {path}"]


def test_a_ci_file_may_hold_a_word_deeper_than_any_path():
    assert units({}, {".github/workflows/ci.yml": "key: " + "a/" * 5000}, USED) == []


def test_an_ungated_manifest_cannot_widen_a_project():
    files = {SKILL: "Run `go run a/m.go`.", "a/m.go": "", "a/go.mod": "", "b/m.go": ""}
    assert units(files, {"go.work": "use ./b"}, USED) == ["support b/m.go", "support go.work"]


def test_a_file_of_an_exempt_skill_is_explained_by_the_skill_that_runs_it():
    files = {SKILL: "Run `sh ../x/a.sh`.", "skills/x/SKILL.md": "", "skills/x/a.sh": "one"}
    scope = Scope(used_only=True, exempt_skills=("skills/x",))
    changes = compare(tree(files), tree(files | {"skills/x/a.sh": "two"}), scope).changes
    assert [change.gated_because for change in changes] == ["", f"{SKILL}:1 names it."]


def test_a_memo_changes_no_answer():
    first = {SKILL: "Go on.", "a.sh": "one", "b.sh": "one"}
    edits = [{"a.sh": "sh b.sh"}, {SKILL: "Run a.sh"}, {"b.sh": "two"}, {"a.sh": ""}, {"b.sh": ""}]
    memo, files, held = Memo(), first, []
    for edit in edits:
        before, after = tree(files), tree(files := files | edit)
        changes = compare(before, after, USED, memo=memo).changes
        assert changes == compare(before, after, USED).changes
        held.append([change.unit.path for change in changes])
    assert held == [[], ["skills/s", "a.sh", "b.sh"], ["b.sh"], ["a.sh"], []]
