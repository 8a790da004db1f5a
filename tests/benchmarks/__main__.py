"""`python -m tests.benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import importlib
import pkgutil
import sys

from tests import benchmarks

modules = pkgutil.iter_modules(benchmarks.__path__)
for name in sys.argv[1:] or [module.name for module in modules if not module.name.startswith("_")]:
    print(f"\n{name}")
    importlib.import_module(f"{benchmarks.__name__}.{name}").main()
