"""What `agent install` puts in an agent's settings. The arguments are a runtime and its home."""

import sys

from .command import answer

sys.exit(answer(*sys.argv[1:]))
