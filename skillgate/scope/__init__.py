"""Which files are gated, and which unit each of them belongs to.

Start at `changes.py`. It asks `units.py` what is gated by where it stands, `workflows.py` what runs
the gate, and `references.py` what a gated file may use. The rules for that are in `targets.py`.
"""
