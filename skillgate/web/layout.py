"""The style, scripts and templates that every served page is made from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillgate.core.model import FileDiff, Judgement
from skillgate.report import lines, wording
from skillgate.report.html.diff import DiffTable
from skillgate.report.html.page import ASSETS, TEMPLATES, Layout

_HERE = Path(__file__).parent
_SCRIPTS = ("talking", "access", "choices", "revoking", "following")
LAYOUT = Layout(
    styles=(ASSETS / "report.css", _HERE / "assets/serve.css"),
    scripts=(ASSETS / "report.js", *(_HERE / f"assets/{name}.js" for name in _SCRIPTS)),
    template_folders=(_HERE / "templates", TEMPLATES),
    is_served=True,
)


def small_edit(diffs: Sequence[FileDiff], judgement: Judgement) -> str:
    """Return the HTML that shows a small change whole, with the decisions on it so far."""
    allowance = lines.Allowance()
    tables = [(diff.path, DiffTable(lines.readable(diff), "", {}, allowance)) for diff in diffs]
    # The last reason of a held change only counts its signatures. Every row would repeat that.
    verdict = replace(judgement.verdict, reasons=judgement.verdict.reasons[:-1], awaiting=())
    remarks = list(wording.standing(replace(judgement, verdict=verdict)))
    return LAYOUT.fragment("small_edit.html", tables=tables, remarks=remarks)
