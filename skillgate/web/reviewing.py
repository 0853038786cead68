"""The routes for someone who is signed in: reading, deciding and looking back."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from skillgate.core.model import Report
from skillgate.report.wording import Remark
from skillgate.web import messages, pages
from skillgate.web.access import Reader
from skillgate.web.inbox import GoneError, Inbox, Proposal
from skillgate.web.looks import Looks, News
from skillgate.web.pages import Fate, Pages
from skillgate.web.ratings import Ratings
from skillgate.web.revoking import Revoked, Revoking
from skillgate.web.signing import Asked, Signing

_T = TypeVar("_T")
_DECISIONS_A_PAGE = 100
_NOTHING_HERE = "Nothing is at this address. Go to the inbox."


class Reviewing:
    def __init__(self, inbox: Inbox, read: Callable[[Report], Report]) -> None:
        self._inbox, self._read, self._signing = inbox, read, Signing(inbox)
        self._revoking = Revoking(inbox)
        self.worker = ThreadPoolExecutor(1)
        self.ratings = Ratings(inbox, self.worker, read)
        self._routes = {
            "GET /": self._list,
            "GET /review": self._review,
            "GET /change": self._change,
            "GET /history": self._history,
            "POST /stamp": self._stamp,
            "POST /prepare": self._prepare,
            "POST /accept": self._accept,
            "POST /carry-forward": self._carry_forward,
            "GET /take-back": self._take_back,
            "POST /prepare-revocation": self._prepare_revocation,
            "POST /accept-revocation": self._accept_revocation,
        }

    async def answer(self, request: Request, reader: Reader) -> Response:
        first = request.path_params["path"].partition("/")[0]
        if route := self._routes.get(f"{request.method} /{first}"):
            return await route(request, reader)
        raise HTTPException(404, _NOTHING_HERE)

    async def in_turn(self, work: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self.worker.submit(work))

    def _pages(self, reader: Reader) -> Pages:
        return Pages(self._inbox.title, reader.name)

    def _require_reader(self, reader: Reader, names: Iterable[str]) -> None:
        if any(self._inbox.gate_of(name) not in reader.gates for name in names):
            raise HTTPException(404, _NOTHING_HERE)

    def _require_reviewer(self, reader: Reader, names: Iterable[str] = ()) -> None:
        if not reader.name:
            raise HTTPException(403, "A link only lets you read. Sign in with your passkey.")
        self._require_reader(reader, names)

    def _require_reviewer_of(self, reader: Reader, gate: str) -> None:
        self._require_reviewer(reader)
        if gate not in reader.gates:
            raise HTTPException(404, _NOTHING_HERE)

    async def _list(self, request: Request, reader: Reader) -> Response:
        rows = await asyncio.to_thread(self.ratings.rows)
        rows = [row for row in rows if self._inbox.gate_of(row[0].name) in reader.gates]
        remarks = [Remark("warn", self.ratings.fault)] if self.ratings.fault else []
        for gate in sorted(reader.gates):
            remarks += await asyncio.to_thread(self._inbox.remarks, gate)
        page = self._pages(reader).inbox(rows, remarks)
        return HTMLResponse(page, background=BackgroundTask(self.ratings.start))

    async def _change(self, request: Request, reader: Reader) -> Response:
        change = request.path_params["path"].partition("/")[2]
        name = await self.in_turn(partial(self._inbox.locate, change))
        if name is None:
            raise HTTPException(404, "No change here has that id. Go to the inbox.")
        self._require_reader(reader, [name])
        return RedirectResponse(pages.address(name, change))

    async def _review(self, request: Request, reader: Reader) -> Response:
        name, change = (messages.parameter(request, key) for key in ("name", "change"))
        self._require_reader(reader, [name])
        looks = Looks(self._inbox.keeping, reader.identity, name)
        wanted = {change: ""} if change else {}
        try:
            proposal, news = await self.in_turn(partial(self._look_at, name, looks))
        except GoneError:
            wanted |= {id: seen.path for id, seen in looks.last.changes.items()}
            fates = await self.in_turn(partial(self._fates, name, wanted or {"": ""}))
            return HTMLResponse(self._pages(reader).gone(fates))
        wanted |= {id: seen.path for id, seen in news.gone.items()}
        gone = {id: path for id, path in wanted.items() if id not in proposal.ids}
        fates = await self.in_turn(partial(self._fates, name, gone))
        news = news._replace(report=await asyncio.to_thread(self._read, news.report))
        render = partial(self._pages(reader).proposal, name, proposal, news, fates)
        return HTMLResponse(await self.in_turn(render))

    def _look_at(self, name: str, looks: Looks) -> tuple[Proposal, News]:
        with self._inbox.open([name]) as proposal:
            self.ratings.correct(name, proposal)
            return proposal, looks.take(proposal)

    def _fates(self, name: str, paths: Mapping[str, str]) -> list[Fate]:
        """Say what became of some changes. `paths` has the unit of each id, where it is known."""
        fates = []
        for change, path in paths.items():
            gate = self._inbox.gate_of(name)
            past = self._inbox.history(gate, _DECISIONS_A_PAGE, change) if change else []
            fates.append(Fate(path, past, self._inbox.why_gone(name, change)))
        return fates

    async def _history(self, request: Request, reader: Reader) -> Response:
        asked = messages.parameter(request, "from")
        start = int(asked) if asked.isdecimal() else 0
        end = start + _DECISIONS_A_PAGE
        found = []
        for gate in reader.gates:
            decisions = await self.in_turn(partial(self._inbox.history, gate, end + 1))
            found += [(gate, past) for past in decisions]
        found.sort(key=lambda pair: pair[1].time, reverse=True)
        older = end if end < len(found) else 0
        return HTMLResponse(self._pages(reader).history(found[start:end], older))

    async def _stamp(self, request: Request, reader: Reader) -> Response:
        named = await messages.body(request, messages.Named)
        self._require_reader(reader, [named.entry])
        return messages.reply(stamp=await self.in_turn(partial(self.ratings.stamp, named.entry)))

    async def _prepare(self, request: Request, reader: Reader) -> Response:
        asked = await messages.body(request, Asked)
        self._require_reviewer(reader, asked.entries)
        challenge, lines = await self.in_turn(partial(self._signing.prepare, reader.name, asked))
        return messages.challenge_reply(challenge, lines=[line._asdict() for line in lines])

    async def _accept(self, request: Request, reader: Reader) -> Response:
        answer = (await messages.body(request, messages.Signed)).answer(request)
        self._require_reviewer(reader)
        lines, said = await self.in_turn(partial(self._signing.accept, reader.name, answer))
        return messages.reply(lines=[line._asdict() for line in lines], said=said)

    async def _carry_forward(self, request: Request, reader: Reader) -> Response:
        named = await messages.body(request, messages.Named)
        self._require_reviewer(reader, [named.entry])
        await self.in_turn(partial(self._inbox.carry_forward, named.entry, named.change))
        return messages.reply()

    async def _take_back(self, request: Request, reader: Reader) -> Response:
        gate, digest = (messages.parameter(request, key) for key in ("gate", "digest"))
        self._require_reviewer_of(reader, gate)

        def page() -> str:
            with self._inbox.withdrawal(gate, digest) as withdrawal:
                return self._pages(reader).revocation(gate, digest, withdrawal)

        return HTMLResponse(await self.in_turn(page))

    async def _prepare_revocation(self, request: Request, reader: Reader) -> Response:
        asked = await messages.body(request, Revoked)
        self._require_reviewer_of(reader, asked.gate)
        challenge, lines = await self.in_turn(partial(self._revoking.prepare, reader.name, asked))
        return messages.challenge_reply(challenge, lines=[line._asdict() for line in lines])

    async def _accept_revocation(self, request: Request, reader: Reader) -> Response:
        answer = (await messages.body(request, messages.Signed)).answer(request)
        self._require_reviewer(reader)
        lines, said = await self.in_turn(partial(self._revoking.accept, reader.name, answer))
        return messages.reply(lines=[line._asdict() for line in lines], said=said)
