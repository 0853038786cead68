"""Regular expressions that are compiled when they are first used.

A small change uses half of those that it imports, and compiling is a quarter of its time.
"""

import re
from typing import Any, AnyStr, cast


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a pattern that is compiled at its first use. Only its methods can be used."""
    return cast("re.Pattern[AnyStr]", _Deferred(pattern, flags))


class _Deferred:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        method = getattr(re.compile(*self._source), name)
        setattr(self, name, method)
        return method
