"""An evidence sheet for a terminal."""

from skillgate.report import evidence, wording
from skillgate.report.text.terminal import Page


def page(form: evidence.Form, colour: bool, width: int | None) -> str:
    out = Page(colour, width)
    verdict = wording.verdict_word(form.passed)
    out.write((f"{verdict}  {form.title}", "bold green" if form.passed else "bold yellow"))
    for title, rows in form.sections:
        out.gap()
        out.write((str(title), "bold"))
        column = max(map(len, rows), default=0) + 2
        for label, entries in rows.items():
            for number, entry in enumerate(entries):
                lead = "" if number else label
                out.write((str(entry), ""), lead=[(f"  {lead:<{column}}", "dim")])
    out.gap()
    out.write((form.caveat, "dim"))
    return str(out)
