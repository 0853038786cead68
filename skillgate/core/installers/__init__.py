"""What other people's installers record. Bytes go in and entries come out, with no I/O.

A lock file is untrusted. Every reader makes its entries through `Entry.checked`, so an entry that
has a `url` names only a Git server, a plain ref, and paths that stay in their folders.
"""
