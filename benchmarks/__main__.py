"""python -m benchmarks [PART...] prints the tables of docs/benchmarks.md."""

import importlib
import sys

PARTS = ["models", "endpoint", "serving", "rush", "commands", "pages", "simulator"]
PARTS += ["intervals", "votes", "stopping", "judge"]

for part in sys.argv[1:] or PARTS:
    importlib.import_module(f"benchmarks.{part}").main()
