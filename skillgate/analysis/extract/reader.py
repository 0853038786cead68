"""Observing each file once, within the time that its unit is given."""

import time
from dataclasses import replace

from skillgate.analysis.extract.cursor import Observed
from skillgate.analysis.extract.files import observe
from skillgate.core import limits
from skillgate.core.model import File, Mode

Entry = tuple[str, File]  # a file, with its name in its unit
Seen = dict[tuple[str, str, Mode, bool], Observed]


class Reader:
    """Reads the files of one unit. `seen` lasts one run, so no change can poison a later one."""

    def __init__(self, seen: Seen) -> None:
        self._seen = seen
        self._cut_short: Seen = {}
        self._deadline = time.thread_time() + limits.ANALYSIS_UNIT_SECONDS

    def read(self, name: str, file: File) -> Observed:
        key = name, file.sha256, file.mode, file.content is None
        if known := self._cut_short.get(key) or self._seen.get(key):
            return known
        seconds = min(limits.ANALYSIS_SECONDS, self._deadline - time.thread_time())
        if seconds > 0 or not file.mode.is_regular:
            observed = observe(name, file, seconds)
        else:
            observed = observe(name, replace(file, stored=None))
            observed.gaps = ["its unit has more changed text than is analysed"]
        # Another unit may have the same file, and time to read it.
        (self._seen if time.thread_time() < self._deadline else self._cut_short)[key] = observed
        return observed
