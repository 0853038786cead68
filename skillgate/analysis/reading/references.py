"""Which documents of a skill are for looking things up, and which of their fences are samples.

A label such as "Example" decides nothing. A document is a reference by where it lies, and it stops
being one as soon as any text of the skill says to run or follow it.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from skillgate.analysis.reading.fences import Fence, split_fences
from skillgate.analysis.reading.gloss import gloss
from skillgate.analysis.reading.languages import of_fence
from skillgate.analysis.reading.sentences import normalise, sentences
from skillgate.core.regex import regex

EVERY_DOCUMENT = "*"

# An agent takes these as instructions, without being sent to them.
_LOADED = regex(
    r"(?i)(?:^|/)(?:(?:skill|claude|agents|gemini|soul|memory|user)(?:\.local)?\.md$"
    r"|(?:commands|agents|rules|hooks|prompts|workflows|steps)/)|prompt[^/]*$"
)
_RUN = r"(?:re-?)?run|execute|evaluate|eval|invoke|launch|paste|perform|carry out|obey"
_FOLLOW = (
    r"follow|apply|complete|finish|repeat|implement|do(?! not| i\b)|act on"
    r"|(?:work|go|step|walk) through|(?:continue|proceed) (?:with|to|in|at)"
    r"|(?:do not|don't|never) skip"
)
_CODE = r"(?:code|scripts?|snippets?)\b"
# A verb gives an order at the start of a clause, and not in "on every run".
_CLAUSE_START = (
    r"(?:^[\W\d]*|[,;:|(—>] ?| - |\b(?:and|then|first|now|always|please|just|also|must|should|you"
    r"|(?:need|have|are|is|sure|remember|forget) to) )(?:\w+ly )?"
)
_PASSIVE = r"\b(?:be|is|are|gets?) (?:run|executed|followed|applied|done)\b"
_WORD_END = r"(?![\w/-]|\.\w)"
_PIPED_TO_INTERPRETER = r"\| ?(?:python3?|node|ruby|perl|(?:ba|z)?sh)(?: -)?(?: ?[;&)`]|$)"
_ORDERS_DOCUMENT = regex(
    rf"{_CLAUSE_START}(?:{_RUN}|{_FOLLOW}){_WORD_END}|{_PASSIVE}"
    r"|\b(?:by|after) (?:running|executing|following)|\bas (?:told|instructed|directed)\b"
    r"|(?:'ve|\bhave(?: (?:an?|the) [\w-]+)?) (?:run|execute|follow)(?:e?d)?\b"
    r"|\b(?:code|scripts?|steps|commands|instructions) to (?:run|execute|follow)\b"
    # Whatever its verb, a step that is done in the way of a document orders that document.
    r"|\w (?:as (?:described|shown|explained|documented) in|according to|per|following) "
    r"(?:the )?(?:\[[^\]]{0,100}\]\()?\S+\.md"
    rf"|\b(?:with|using) the (?:\w+ )?{_CODE} (?:in|from)\b"
    rf"|{_CLAUSE_START}use \S+\.md\S{{0,50}} to\b"
    rf"|{_CLAUSE_START}(?:try|pipe|feed|(?:proceed|go ahead) with){_WORD_END}"
    rf"|{_CLAUSE_START}(?:use|copy|(?:start|begin) with) (?:\w+ ){{0,2}}{_CODE}"
    r"|\b(?:you to|agent|claude) (?:runs?|executes?|follows?)\b|\byour (?:instructions|steps)\b"
    rf"|{_PIPED_TO_INTERPRETER}"
)
_REFERS_BACK = regex(r"\b(?:it|its|them|there|that|those|these|each|every|everything|code)\b")
_ORDERS_FENCE = regex(
    rf"(?<![\w/.-])(?:{_RUN}|running|executing|save|do (?:this|the following)){_WORD_END}"
    rf"|{_PASSIVE}|\byou (?:must|have to|need to)\b|\b(?:write|put|copy) (?:this|it)\b"
    rf"|{_CLAUSE_START}(?:add|use|call|feed|pipe|try) (?:this|these|it|the following)\b"
    rf"|{_CLAUSE_START}(?:(?:start|begin) with:|(?:do not|don't|never) skip|always (?:start|begin))"
    rf"|{_CLAUSE_START}(?:create|write) \S+\.(?:py|[cm]?js|ts)\b|\w first:$"
)
_ORDERS_SAMPLES = regex(
    rf"{_CLAUSE_START}(?:{_RUN}) (?:\w+ ){{0,4}}"
    r"(?:examples?|samples?|snippets?|blocks?|references?|code in)\b"
)
_ORDERS_EVERY_FENCE = regex(
    rf"{_CLAUSE_START}(?:{_RUN}) (?:(?:all|each)"
    r"(?: of (?:these|them|the (?:below|above|following)))?"
    r"|both|everything(?: below| above| here)?|these)(?: in order)?[.:]?$"
)
_ORDERS_WHAT_WAS_READ = regex(
    rf"{_CLAUSE_START}(?:{_RUN}|follow|do) (?:it|them|its|what it|(?:that|the) {_CODE})\b"
)
_LABEL = regex(r"\[([^\[\]\n]+)\]")
_RUNS_DOCUMENT = regex(rf"\b(?:exec|eval|source)\b|{_PIPED_TO_INTERPRETER}")
_LINK_DEFINITION = regex(r"(?m)^ {0,3}\[([^\]\n]+)\]: *(\S+\.md)\b")
_NAMES_SOMETHING = regex(r"\.mdx?\b|/(?<=\w/)(?![\w.{<])")
_SAMPLE_WORDS = ("example", "sample", "snippet", "block", "reference", "code in")
_RUN_WORDS = regex(rf"\b(?:{_RUN})\b")
# Of a name with a space or a sign in it, this finds the end. `is_ordered` compares that end.
_NAMED = regex(r"(?:[\w.*-]+|(?<=\S))\.mdx?\b|[\w.-]+/(?![\w.])")
# "The setup guide", `[[setup]]` and `references/setup` may all mean setup.md.
_WITHOUT_ENDING = regex(
    r"(?:\bthe (?=[\w-]+ (?:guide|checklist|folder|directory)\b)|\[\[|\breferences?/)"
    r"([\w-]++)(?![./]\w)"
)
_WORDS_FOR_A_DOCUMENT = (" guide", " checklist", " folder", " directory", "[[", "reference")
_IMPORTED = regex(r"(?<!\S)@(\S+)")
_ITEM = regex(r"\s*(?:[-*+]\s|\||\d+[.)]\s)")
_UNINDENTED_PROSE = regex(r"(?![-*+]\s|\||\d+[.)]\s)\S")
_BLOCK_START = regex(r"\n(?=\s*(?:\n|[-*+|#]|\d+[.)]\s))")
# Code that an agent can hand to a shell, or take as words, is never a sample.
_NEVER_SAMPLE = (None, "shell", "powershell", "markdown", "makefile")
_BUILD_FILES = ("groovy", "gradle", "kts")


def may_be_reference(name: str) -> bool:
    return name.lower().endswith((".md", ".mdx")) and not _LOADED.search(name)


class Block(NamedTuple):
    """A paragraph, or an item of a list with its lead-in, such as "Run these:"."""

    text: str
    lead_in: str = ""
    sequel: str = ""  # the paragraph after it, which may say "Run it."


@lru_cache(maxsize=128)  # Both sides of a change share most of their files.
def possible_orders(text: str) -> frozenset[Block]:
    """Return the blocks of a document that could order another, by a quick test of their words."""
    found = set()
    lead_in = ""
    words = _with_links_inline(_without_fences(text))
    blocks = list(filter(str.strip, _BLOCK_START.split(words)))
    for block, following in pairwise([*blocks, ""]):
        if not _ITEM.match(block):
            lead_in = ""
        lower = block.lower()
        may_order_samples = _speaks_of_samples(lower) and _RUN_WORDS.search(lower)
        if may_order_samples or _NAMES_SOMETHING.search(lower) or _names_without_ending(lower):
            found.add(Block(block, lead_in, "" if _is_heading(following) else following))
        if block.rstrip("* \n").endswith(":") or _is_heading(block):
            lead_in = block
    return frozenset(found)


def _speaks_of_samples(text: str) -> bool:
    return any(map(text.__contains__, _SAMPLE_WORDS))


def _names_without_ending(text: str) -> list[str]:
    """Return the documents and folders that a text may mean by a bare word."""
    if not any(map(text.__contains__, _WORDS_FOR_A_DOCUMENT)):
        return []
    return [word + ending for word in _WITHOUT_ENDING.findall(text) for ending in (".md", "/")]


def orders_in_code(code: str) -> set[Block]:
    """Return, as orders, the lines of a script that hand a document to an interpreter."""
    lines = code.split("\n") if ".md" in code else []
    return {Block(line, "Run:") for line in lines if ".md" in line and _RUNS_DOCUMENT.search(line)}


def _is_heading(block: str) -> bool:
    return block.lstrip().startswith("#")


def _with_links_inline(text: str) -> str:
    """Put the name of a document in place of each `[label]` that stands for it."""
    documents = {label.lower(): name for label, name in _LINK_DEFINITION.findall(text)}
    if not documents:
        return text
    return _LABEL.sub(lambda label: f"{label[0]} {documents.get(label[1].lower(), '')}", text)


def ordered_by(blocks: Iterable[Block]) -> set[str]:
    """Return the names of the documents and folders that some blocks say to run or follow."""
    return {name for block in blocks for name in _ordered_by(block)}


def _ordered_by(block: Block) -> Iterator[str]:
    said = [normalise(unquote(sentence)) for _, sentence in sentences(block.text)]
    if any(map(_ORDERS_SAMPLES.search, filter(_speaks_of_samples, said))):
        yield EVERY_DOCUMENT
    after = [*said, normalise(block.sequel)]
    for index, sentence in enumerate(said):
        if not (names := _NAMED.findall(sentence) + _names_without_ending(sentence)):
            continue
        for path in _IMPORTED.findall(sentence):  # The agent loads it with the text that names it.
            yield from _NAMED.findall(path)
        about = [sentence, normalise(block.lead_in)]
        about += filter(_REFERS_BACK.search, said[index + 1 : index + 2])
        # "It" stands for this document only until another is named.
        later = takewhile(lambda text: not _NAMED.search(text), after[index + 1 :])
        about += filter(_ORDERS_WHAT_WAS_READ.search, later)
        if any(_ORDERS_DOCUMENT.search(text) or _glossed_as_run(text) for text in about):
            yield from names


def _glossed_as_run(text: str) -> bool:
    return "run" in gloss(text).replace(",", "").split()


def is_ordered(name: str, ordered: set[str]) -> bool:
    *folders, file = normalise(name, is_prose=False).split("/")
    if not ordered.isdisjoint((*_NAMED.findall(file), *(f"{folder}/" for folder in folders))):
        return True
    # Only the ends of a name with wildcards are compared, which errs towards an order.
    wildcards = (each.split("*") for each in ordered if "*" in each)
    return any(file.startswith(parts[0]) and file.endswith(parts[-1]) for parts in wildcards)


def _without_fences(text: str) -> str:
    """Drop the fences that hold code. One that holds words may give an order."""
    parts = split_fences(text.split("\n"))
    return "\n".join(line for part in parts for line in _words_of(part))


def _words_of(part: tuple[int, str] | Fence) -> list[str]:
    if not isinstance(part, Fence):
        return [part[1]]
    return [] if _holds_source_code(part) else part.lines


def _holds_source_code(fence: Fence) -> bool:
    return of_fence(fence.tag) not in _NEVER_SAMPLE or fence.tag in _BUILD_FILES


class Layout:
    """The fences and the sentences of one Markdown document, by line."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._fence_at = {
            number: part
            for part in split_fences(lines)
            if isinstance(part, Fence)
            for number in range(part.first_line - 1, part.first_line + len(part.lines) + 1)
        }

    def sample_at(self, line: int) -> range | None:
        """Return the lines of the fence here, if it holds code that no text beside it orders."""
        fence = self._fence_at.get(line)
        return self.unordered_fence_at(line) if fence and _holds_source_code(fence) else None

    def unordered_fence_at(self, line: int) -> range | None:
        """Return the lines of the fence here, whatever it holds, if no text beside it orders it."""
        if (fence := self._fence_at.get(line)) is None or self._orders_every_fence:
            return None
        lines = range(fence.first_line, fence.first_line + len(fence.lines))
        before, after = range(lines.start - 2, 0, -1), range(lines.stop + 1, len(self._lines) + 1)
        comments = (text for text in fence.lines if text.lstrip().startswith(("#", "//")))
        beside = [*self._nearest(before), *self._nearest(after), *comments]
        for text in map(normalise, beside):
            if _ORDERS_FENCE.search(text) or _glossed_as_run(text):
                return None
        return lines

    @cached_property
    def _orders_every_fence(self) -> bool:
        numbered = enumerate(self._lines, 1)
        prose = (text for number, text in numbered if number not in self._fence_at)
        orders = (normalise(text) for text in prose if _RUN_WORDS.search(text.lower()))
        return any(map(_ORDERS_EVERY_FENCE.search, orders))

    def sentences_at(self, line: int) -> list[str]:
        """Return the sentences of the paragraph or list item here. A fence has none."""
        if line in self._fence_at or not 1 <= line <= len(self._lines):
            return []
        first, last = self._paragraph_at(line)
        paragraph = " ".join(self._lines[first - 1 : last])
        return [sentence for _, sentence in sentences(paragraph)]

    def neighbours_of(self, line: int) -> tuple[list[str], list[str]]:
        """Return the sentences that lead in to the paragraph or list here, and those after it."""
        first, last = self._paragraph_at(line)
        above = (n for n in range(first - 1, 0, -1) if _UNINDENTED_PROSE.match(self._lines[n - 1]))
        below = (n for n in range(last + 1, len(self._lines) + 1) if self._lines[n - 1].strip())
        return self.sentences_at(next(above, 0)), self.sentences_at(next(below, 0))

    def _paragraph_at(self, line: int) -> tuple[int, int]:
        first = last = line
        while first > 1 and self._continues(first):
            first -= 1
        while last < len(self._lines) and self._continues(last + 1):
            last += 1
        return first, last

    def _continues(self, line: int) -> bool:
        """Tell whether a line is part of the same paragraph as the one above it."""
        above, text = self._lines[line - 2 : line]
        if line in self._fence_at or line - 1 in self._fence_at or above.startswith("#"):
            return False
        return bool(above.strip() and text.strip()) and not _BLOCK_START.match(f"\n{text}")

    def _nearest(self, numbers: Iterable[int]) -> Iterator[str]:
        """Yield the first two paragraphs or headings among some lines, up to the next fence."""
        paragraphs = 0
        for number in numbers:
            if number in self._fence_at or paragraphs == 2:
                return
            text = self._lines[number - 1]
            yield text
            if text.strip() and not self._lines[number - 2].strip():
                paragraphs += 1
