"""`skillgate scan`: an inventory with no history. It writes nothing, and no verdict rests on it.

- sources.py and machine.py find the units, as the collections of collection.py
- ledgers.py says what is guarded and signed, and origins.py where a copy came from
- analysing.py reviews each version once, and keeps only the results
- running.py takes these steps in order, and advice.py says what to do next
"""
