"""What a tool call would do to files, as data. Matching is exact: nothing is guessed."""

from dataclasses import dataclass


class EditError(Exception):
    """The call has no exact result. The message is for whoever made it."""


@dataclass(frozen=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True)
class Replace:
    path: str
    old: str
    new: str
    everywhere: bool = False
    near: str = ""  # a patch's hint, which picks among several matches
    whole_lines: bool = False


@dataclass(frozen=True)
class Delete:
    """A file, or a folder with all that is in it."""

    path: str


@dataclass(frozen=True)
class Move:
    path: str
    to: str


Edit = Write | Replace | Delete | Move


def paths(edit: Edit) -> tuple[str, ...]:
    return (edit.path, edit.to) if isinstance(edit, Move) else (edit.path,)


def encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise EditError("The text is not valid Unicode.") from None


def replaced(content: bytes, edit: Replace) -> bytes:
    old, new = encode(edit.old), encode(edit.new)
    # Agents are shown a file without its carriage returns.
    if b"\r\n" in content and content.count(b"\n") == content.count(b"\r\n"):
        old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
    if edit.whole_lines:
        return _with_lines_replaced(content, old, new, edit)
    if not old:
        raise EditError("old_string is empty.")
    matches = content.count(old)
    if matches == 0:
        raise _no_match(edit)
    if matches > 1 and not edit.everywhere:
        raise EditError(
            f"old_string occurs {matches} times in {edit.path}. Add context, or set replace_all."
        )
    return content.replace(old, new)


def _with_lines_replaced(content: bytes, old: bytes, new: bytes, edit: Replace) -> bytes:
    """Replace some lines of a text.

    `old` and `new` are whole lines, each with its ending. With no `old`, lines are added.
    """
    ending = b"\r\n" if (old + new).endswith(b"\r\n") else b"\n"
    padding = b"" if content.endswith(b"\n") or not content else ending
    text, hint = b"\n" + content + padding, encode(edit.near)
    hinted = text.index(hint) if hint and text.count(hint) == 1 else None
    if old:
        ambiguous = text.find(b"\n" + old) != text.rfind(b"\n" + old)
        if ambiguous and hinted is None:
            raise EditError(f"A hunk matches {edit.path} more than once. Add lines of context.")
        start = text.rfind(b"\n", 0, hinted) if ambiguous else 0
        if not (at := text.find(b"\n" + old, start) + 1):
            raise _no_match(edit)
    elif hint and hinted is None:
        raise EditError(f"The hint after @@ does not occur exactly once in {edit.path}.")
    else:
        at = len(text) if hinted is None else text.index(b"\n", hinted) + 1
    return (text[1:at] + new + text[at + len(old) :]).removesuffix(padding)


def _no_match(edit: Replace) -> EditError:
    return EditError(
        f"The text to replace has no exact match in {edit.path}. "
        "Spaces and line breaks must be the same."
    )
