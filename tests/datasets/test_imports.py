import subprocess
import sys

PACKAGES = "cli", "web", "explanations", "library"
READERS = "affetto.cli.train", "affetto.cli.evaluate"


def test_the_map_and_the_listening_page_do_not_load_pandas():
    code = f"""
import importlib, pkgutil, sys
for package in {PACKAGES}:
    package = importlib.import_module("affetto." + package)
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if module.name not in {READERS}:
            importlib.import_module(module.name)
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "affetto.web.answer" in loaded and "pandas" not in loaded
