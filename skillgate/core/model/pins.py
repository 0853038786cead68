"""What a reviewer was shown of the content that a pin brings in."""

from typing import NamedTuple


class FetchedPin(NamedTuple):
    """The content behind one pin, as it was fetched. A statement records this."""

    pin: str  # the pin's id
    digest: str
    before: str  # the digest that it was compared with; that of no files, if it was shown whole
    has_pins: bool = False  # it has pins of its own, which are never fetched
