"""Adding a model's opinions to a report whose verdicts are already made."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from skillgate.analysis.reader.excerpts import Excerpt, excerpts
from skillgate.analysis.reader.question import KINDS, PROMPT, Claim, Model, ReaderError, claims
from skillgate.analysis.scan.hits import shorten
from skillgate.core import limits
from skillgate.core.model import Finding, Judgement, Report, Severity
from skillgate.core.text import count, some

_AT_ONCE = 4
_SENTENCE_CHARACTERS = 300
_NO_REASSURANCE = "Its silence proves nothing: text in a skill can silence it."

Answer = list[Claim] | ReaderError


class Reader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._known: dict[str, list[Claim]] = {}  # so that a page which is reloaded costs nothing

    def read(self, report: Report) -> Report:
        """Add the model's opinions of each held change. Nobody has to judge the others."""
        held = (j.review for j in report.changes if not j.verdict.passed)
        parts = {review.change.id: excerpts(review) for review in held}
        # Every skill's first part goes before any skill's second.
        ranked = (each for own in parts.values() for each in enumerate(own))
        in_turn = [excerpt for _, excerpt in sorted(ranked, key=lambda each: each[0])]
        if not parts:
            return report
        if not in_turn:
            idle = "The reader was on, and was sent nothing: no held change has prose to read."
            return replace(report, notices=(*report.notices, idle))
        answers = self._answers(list(dict.fromkeys(excerpt.text for excerpt in in_turn)))

        def with_opinions(judgement: Judgement) -> Judgement:
            own = parts.get(judgement.review.change.id, [])
            found = (f for excerpt in own for f in _findings(excerpt, answers[excerpt.text]))
            opinions = tuple(dict.fromkeys(found))
            return replace(judgement, review=replace(judgement.review, opinions=opinions))

        notices = (*report.notices, *self._notices(in_turn, answers))
        return replace(report, changes=tuple(map(with_opinions, report.changes)), notices=notices)

    def _answers(self, texts: list[str]) -> dict[str, Answer]:
        lasting: list[ReaderError] = []

        def answer(text: str) -> Answer:
            try:
                if text not in self._known and not lasting:
                    self._known[text] = claims(self._model.ask(text))
            except ReaderError as error:
                if error.is_lasting:
                    lasting.append(error)
                return error
            return self._known[text] if text in self._known else lasting[0]

        asked = texts[: limits.READER_REQUESTS]
        too_many = ReaderError(f"a run is limited to {limits.READER_REQUESTS} requests")
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            try:
                # The first goes alone. It may have to renew a login, which can be done only once.
                answers = {asked[0]: answer(asked[0])}
                answers.update(zip(asked[1:], pool.map(answer, asked[1:]), strict=True))
            except KeyboardInterrupt:
                lasting.append(ReaderError("it was interrupted"))
                self._model.stop()
                raise
        return {text: answers.get(text, too_many) for text in texts}

    def _notices(self, parts: list[Excerpt], answers: dict[str, Answer]) -> Iterator[str]:
        read = [text for text, answer in answers.items() if isinstance(answer, list)]
        sent = sum(len(PROMPT) + len(text) for text in read)
        yield (
            f"The reader was on: changed prose goes to {self._model.destination}. "
            f"It read {len(read)} of {count(len(answers), 'part')}, in {sent:,} characters. "
            f"{_NO_REASSURANCE}"
        )
        unread: dict[str, dict[str, None]] = defaultdict(dict)
        for excerpt in parts:
            if isinstance(answer := answers[excerpt.text], ReaderError):
                unread[str(answer)] |= dict.fromkeys(excerpt.paths)
        for why, paths in unread.items():
            yield f"The model did not read all of {some(list(paths))}, because {why}."


def _findings(excerpt: Excerpt, answer: Answer) -> Iterator[Finding]:
    """Turn a model's claims into findings. A claim that quotes no changed line is dropped."""
    for kind, sentence, quote in answer if isinstance(answer, list) else ():
        if kind in KINDS and sentence and (place := excerpt.place_of(quote)):
            message = f"A model's opinion: {shorten(sentence, _SENTENCE_CHARACTERS)}"
            yield Finding(f"reader.{kind}", Severity.MEDIUM, message, (place,))
