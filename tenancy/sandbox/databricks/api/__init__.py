"""The REST API, one module per service. Importing a module registers its routes, so a new one needs only to exist."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
