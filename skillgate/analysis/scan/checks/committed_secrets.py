"""Secrets that a change adds."""

from collections.abc import Iterable, Iterator

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.secrets.detection import PLAIN_PASSWORD, Secret
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap, Severity


def check(versions: Versions) -> Iterable[Hit | Gap]:
    secrets_in = versions.batch.secrets_in
    return versions.in_documents(lambda document: _secrets(document, secrets_in(document.text)))


def _secrets(document: Document, secrets: list[Secret]) -> Iterator[Hit]:
    text, line, offset = document.text, 1, 0
    for previous, secret in zip((None, *secrets), secrets, strict=False):
        start = secret.start
        if secret.kind == "private key":
            if previous and "BEGIN" not in text[previous.end : start]:
                continue
            start = max(offset, text.rfind("BEGIN", 0, start))
        line, offset = line + text.count("\n", offset, start), start
        column = start - text.rfind("\n", max(0, start - 5000), start) - 1
        is_guess = secret.kind in (
            "credential",
            PLAIN_PASSWORD,
            "password in a URL",
            "JSON Web Token",
        )
        message = f"Holds what looks like a secret ({secret.kind})."
        severity = Severity.HIGH if is_guess else None
        yield Hit("committed-secret", message, document, line, secret.value, column, severity)
