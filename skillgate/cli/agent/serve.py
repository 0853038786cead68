"""skillgate agent serve"""

import argparse

from skillgate.agents.enforce.opening import opened
from skillgate.agents.review import notify
from skillgate.cli import serve as serving
from skillgate.cli.agent import choosing
from skillgate.web.drafts import Drafts

serve_options = serving.add_arguments


def serve(args: argparse.Namespace) -> None:
    inbox = Drafts(homes := choosing.guarded(args))
    with opened(homes[0], read_only=True):
        pass  # A home that is not guarded is refused before anything listens.

    def announce(origin: str) -> None:
        for home in homes:
            notify.link_to(home, origin)

    serving.serve(inbox, args, announce)
