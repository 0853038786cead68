"""An agent's memory: a fact passes and is logged, and a standing instruction is held."""
