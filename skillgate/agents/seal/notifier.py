"""Runs the policy's notify command in a seal. The arguments are a guarded home and the command.

The agent decides when that command runs, and may be able to write what it loads.
"""

import os
import sys
from pathlib import Path

from skillgate.agents.enforce import sharing
from skillgate.agents.seal import outside
from skillgate.agents.seal.running import Run

if __name__ == "__main__":
    home, *command = sys.argv[1:]
    sys.exit(Run([sharing.home_at(Path(home))], outside.original(os.environ)).start(command))
