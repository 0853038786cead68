"""Publishers' signatures: the OpenSSF Model Signing bundle at the top of a skill."""

from collections.abc import Sequence

from skillgate.core.layout import BUNDLE
from skillgate.core.model import Publisher, PublisherRoot, Snapshot


def publisher_of(skill: Snapshot, roots: Sequence[PublisherRoot]) -> Publisher:
    """Return what a skill's signature shows. Raises SkillgateError only if a root is unusable."""
    if BUNDLE not in skill.by_name:
        return Publisher()
    # Few skills are signed, and `cryptography` is slow to load.
    from skillgate.analysis.publishers.verifying import verify

    whole_folder = Snapshot(skill.root, (*skill.files, *skill.nested))
    return verify(skill.by_name[BUNDLE], whole_folder, roots)
