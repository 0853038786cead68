"""The evidence sheet as a printable page, with no script."""

from skillgate.model import Report
from skillgate.report import evidence, wording
from skillgate.report.html.page import badge, document, sentence
from skillgate.report.options import Options


def render(report: Report, options: Options) -> str:
    verdict = wording.verdict_word(report.passed)
    body = [f'<main class="evidence"><h1>{badge(verdict)} {evidence.TITLE}</h1>']
    for title, rows in evidence.sections(report, options):
        body.append(f'<h2>{sentence(title)}</h2><table class="sheet card">')
        for label, entries in rows.items():
            cell = "".join(f"<p>{sentence(entry)}</p>" for entry in entries)
            body.append(f'<tr><th scope="row">{label}</th><td>{cell}</td></tr>')
        body.append("</table>")
    body.append(f"<footer>{evidence.CAVEAT}</footer></main>")
    return document(f"{verdict}: {evidence.TITLE}", "\n".join(body), scripted=False)
