#!/usr/bin/env bash
# Run the tests on Windows's Python under Wine, with a core built by MinGW. Needs Debian on x86-64, and micromamba.
#   tools/test-wine.sh [PYTEST ARGUMENT...]
# What it downloads and builds is kept in build/wine, and Wine's own files in affetto-wine in your cache folder.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/wine
site=$work/python/Lib/site-packages
compiler=x86_64-w64-mingw32-g++-posix
source tools/cross.sh

debian_packages wine wine64 g++-mingw-w64-x86-64-posix
target_python win-64 x86_64-pc-windows-msvc "$site"
install_affetto "$site" .pyd \
    CMAKE_SYSTEM_NAME=Windows CMAKE_CXX_COMPILER=$compiler \
    "Python_INCLUDE_DIR=$work/python/include" "Python_LIBRARY=$work/python/libs/python${python_version/./}.lib" \
    CMAKE_MODULE_LINKER_FLAGS=-static "OpenMP_gomp_LIBRARY=$($compiler -print-file-name=libgomp.a)"

cat >"$site/sitecustomize.py" <<'END'
# Windows's clock ticks 64 times a second. On Wine's finer one, Dask waits for ever for two equal readings.
import functools, time
time.time = functools.partial(lambda clock: int(64 * clock()) / 64, time.time)
END

# Wine's folder has a link to the whole file system, so it stays out of the checkout, where builds follow links.
export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/affetto-wine WINEDEBUG=-all
[ -d "$WINEPREFIX" ] || { mkdir -p "$WINEPREFIX" && wine winecfg -v win10; }
# Wine's own C runtime lacks functions that NumPy calls, so Python's copy of Microsoft's is used.
export WINEDLLOVERRIDES=ucrtbase=native,builtin
# Under Wine, Python starts only if its standard streams are terminals or pipes.
true | wine "$work/python/python.exe" -m pytest "$@" 2>&1 | cat
