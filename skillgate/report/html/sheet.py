"""An evidence sheet as a printable page, with no script."""

from skillgate.core.model import Report
from skillgate.report import evidence, wording
from skillgate.report.html.page import badge, document, escape, sentence
from skillgate.report.options import Options


def render(report: Report, options: Options) -> str:
    return page(evidence.form(report, options))


def page(form: evidence.Form) -> str:
    verdict = wording.verdict_word(form.passed)
    body = [f'<main class="evidence"><h1>{badge(verdict)} {form.title}</h1>']
    for title, rows in form.sections:
        body.append(f'<h2>{sentence(title)}</h2><table class="sheet card">')
        for label, entries in rows.items():
            cell = "".join(f"<p>{sentence(entry)}</p>" for entry in entries)
            body.append(f'<tr><th scope="row">{escape(label)}</th><td>{cell}</td></tr>')
        body.append("</table>")
    body.append(f"<footer>{escape(form.caveat)}</footer></main>")
    return document(f"{verdict}: {form.title}", "\n".join(body), scripted=False)
