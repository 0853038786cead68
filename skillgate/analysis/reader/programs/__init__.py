"""The user's own agent as the reader: its login and model, and nothing else that it has.

`program.py` runs one, and each agent's file says how it is stripped bare. `rehearsal.py` checks
the agents whose tools are switched off one by one, since a later version may bring another.
"""

from skillgate.analysis.reader.programs.claude import Claude
from skillgate.analysis.reader.programs.codex import Codex
from skillgate.analysis.reader.programs.gemini import Gemini
from skillgate.analysis.reader.programs.hermes import Hermes
from skillgate.analysis.reader.programs.program import Program

PROGRAMS: dict[str, type[Program]] = {
    each.command: each for each in (Claude, Codex, Gemini, Hermes)
}
