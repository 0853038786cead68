"""What `gh skill` records, which it does in the frontmatter of the installed SKILL.md."""

from skillgate.core.frontmatter import frontmatter
from skillgate.core.installers import documents
from skillgate.core.installers.documents import text
from skillgate.core.installers.entry import LOCAL, Entry, Installer


def read(content: bytes, folder: str) -> list[Entry]:
    """Return the entry of the SKILL.md in a folder, or none if `gh skill` did not install it."""
    if b"github-repo:" not in content and b"local-path:" not in content:
        return []
    written = frontmatter(content.decode(errors="replace")).text
    if "github-repo:" not in written and "local-path:" not in written:
        return []
    fields = documents.from_yaml(written.encode()).get("metadata")
    name, copies = folder.rpartition("/")[2], (folder,) if folder else ()
    if repository := text(fields, "github-repo"):
        entry = Entry(
            Installer.GH,
            name,
            f"{repository.removesuffix('.git')}.git",
            ref=text(fields, "github-ref"),
            hash=text(fields, "github-tree-sha"),
            path=text(fields, "github-path"),
            copies=copies,
            frozen_at=text(fields, "github-pinned"),
        )
        return [entry.checked()]
    if path := text(fields, "local-path"):
        return [Entry(Installer.GH, name, path, LOCAL, copies=copies).checked()]
    return []
