"""The data that ships with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the data inside the package; a checkout has it beside the package.
_DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

RULES = _DATA / "rules"
SAMPLE_SKILLS = _DATA / "sample_skills"
