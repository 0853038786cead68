"""Takes down passing statuses when skillgate itself could not be installed.

action.yml runs this file with whatever Python 3 the runner has, so it imports only the standard
library. It marks the commits that the run would have judged, and the next run judges them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

_PAGES = 100
_TIMEOUT_SECONDS = 30
_ERROR = {"context": "skillgate", "state": "error", "description": "It could not be installed"}


class _NoRedirect(HTTPRedirectHandler):
    """The token goes to the forge's own address only."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def main() -> None:
    branches = os.environ["STATUS_FOR"].split()
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "merge_group" in event:
        return  # A merge group is a new commit, which has no pass.
    named = event["pull_request"]["head"]["sha"] if event.get("pull_request") else None
    refusals = []
    # Each is marked as it is listed, so that one failure leaves no other pass behind.
    for pull_request in _open_pull_requests():
        head = pull_request["head"]["sha"]
        if pull_request["base"]["ref"] in branches and named in (None, head):
            try:
                _call(f"statuses/{head}", _ERROR)
            except HTTPError as error:
                refusals.append(f"The status of {head} could not be set: {error}")
    if refusals:
        raise SystemExit("\n".join(refusals))


def _open_pull_requests() -> Iterator[Any]:
    for number in range(1, _PAGES + 1):
        page = _call(f"pulls?per_page=100&limit=50&page={number}")
        if not page:
            return
        yield from page


def _call(path: str, body: object = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Authorization": f"Bearer {os.environ['SKILLGATE_TOKEN']}",
            "Content-Type": "application/json",
        },
    )
    with build_opener(_NoRedirect).open(request, timeout=_TIMEOUT_SECONDS) as response:
        return json.load(response)


if __name__ == "__main__":
    main()
