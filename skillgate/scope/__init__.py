"""Which files are gated, and which unit each of them belongs to.

Start at `changes.py`. It asks `units.py` what is gated by where it stands, `workflows.py` what runs
the gate, and `references.py` what a gated file may use. The rules for that are in `targets.py`.

The rules look words up in an `index.py` of the files. `mentions.py` cuts a text into those words,
with help from `commands.py` and `orders.py`. `kinds.py`, `packages.py` and `installed.py` know
about languages and manifests. `search.py` and `spool.py` only save time and memory.
"""
