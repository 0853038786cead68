"""The evidence sheet in Markdown. It is a record, so nothing is cut to fit."""

from skillgate.model import Report
from skillgate.report import evidence, wording
from skillgate.report.markdown.escaping import sentence
from skillgate.report.options import Options


def render(report: Report, options: Options) -> str:
    rows = [f"# {evidence.TITLE}: {wording.verdict_word(report.passed)}"]
    for title, fields in evidence.sections(report, options):
        rows += ["", f"## {sentence(title)}", ""]
        for label, entries in fields.items():
            if len(entries) == 1:
                rows.append(f"- **{label}:** {sentence(entries[0])}")
            else:
                rows += [f"- **{label}:**", *(f"  - {sentence(entry)}" for entry in entries)]
    return "\n".join([*rows, "", evidence.CAVEAT, ""])
