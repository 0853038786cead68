"""An evidence sheet in Markdown. It is a record, so nothing is cut to fit."""

from skillgate.core.model import Report
from skillgate.report import evidence, wording
from skillgate.report.markdown.escaping import prose, sentence
from skillgate.report.options import Options


def render(report: Report, options: Options) -> str:
    return page(evidence.form(report, options))


def page(form: evidence.Form) -> str:
    rows = [f"# {form.title}: {wording.verdict_word(form.passed)}"]
    for title, fields in form.sections:
        rows += ["", f"## {sentence(title)}", ""]
        for label, entries in zip(map(prose, fields), fields.values(), strict=True):
            if len(entries) == 1:
                rows.append(f"- **{label}:** {sentence(entries[0])}")
            else:
                rows += [f"- **{label}:**", *(f"  - {sentence(entry)}" for entry in entries)]
    return "\n".join([*rows, "", form.caveat, ""])
