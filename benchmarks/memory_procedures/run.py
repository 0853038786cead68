"""Score the procedure rule on model-labelled entries: run.py [--misses] [SET ...]."""

from pathlib import Path

from benchmarks import labelled
from skillgate.hermes.memory.check.procedure import signs

HERE = Path(__file__).parent


if __name__ == "__main__":
    labelled.report(HERE, lambda text: bool(signs(text)), ("procedure", "fact"), __doc__)
