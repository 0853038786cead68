"""rules/confusables.toml follows Unicode's list. Run this module to write it again."""

import json
import string
import unicodedata

from confusable_homoglyphs.confusables import confusables_data

from skillgate.core.resources import RULES
from tests.scan.support import adding

FILE = RULES / "confusables.toml"
HEAD = """\
# For each Latin letter, the small letters that Unicode lists as confusable with it (UTS #39).
# Written by `python -m tests.scan.test_confusables`.
"""


def table():
    rows = []
    for letter in string.ascii_lowercase:
        twins = (entry["c"] for entry in confusables_data[letter])
        # Styled forms are undone by normalisation, and capitals by lowering.
        kept = [t for t in twins if t.islower() and unicodedata.normalize("NFKD", t) == t]
        kept = sorted(t for t in kept if len(t) == 1 and 0x7F < ord(t) <= 0xFFFF)
        if kept:
            rows.append(f"{letter} = {json.dumps(''.join(kept))}\n")
    return HEAD + "".join(rows)


def test_the_file_is_in_step():
    assert FILE.read_text("utf-8") == table()


def test_a_link_is_compared_by_its_registered_domain():
    assert "misleading-link" in adding("[www.example.co.uk](https://other.co.uk/a)")
    assert "misleading-link" not in adding("[www.example.co.uk](https://news.example.co.uk/a)")


if __name__ == "__main__":
    FILE.write_text(table(), "utf-8")
