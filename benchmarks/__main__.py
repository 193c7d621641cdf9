"""Run the benchmarks beside their baselines: `python -m benchmarks [NAME...]`."""

import importlib
import os
import sys

NAMES = ("core", "backlog", "suites", "culprits", "fleet", "growth", "sandbox", "proposals", "security")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' Pythons cache their bytecode
for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"choose from {', '.join(NAMES)}")
    print(f"\n## {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").main()
