#!/usr/bin/env bash
# Run the tests against another build of the core, in an environment of its own.
#   tools/test-build.sh sanitize [PYTEST ARGUMENT...]    AddressSanitizer and UBSan (Linux, GCC)
#   tools/test-build.sh no-openmp [PYTEST ARGUMENT...]   threads from the standard library, as on macOS
set -euo pipefail
cd "$(dirname "$0")/.."
case "${1:-}" in
    sanitize) setting=AFFETTO_SANITIZE=ON ;;
    no-openmp) setting=AFFETTO_OPENMP=OFF ;;
    *) sed -n '2,4s/^# //p' "$0" >&2; exit 2 ;;
esac
environment=.venv-$1
python3 -m venv "$environment"
"$environment/bin/pip" install --quiet ".[test]" "-Ccmake.define.$setting"
if [ "$1" = sanitize ]; then
    # Python is not instrumented, so the runtime must be loaded first; it also keeps memory until exit.
    LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)"
    # Chromium does not start with the runtime loaded.
    set -- "$@" --ignore=tests/annotate/test_page.py --ignore=tests/map/test_map_page.py
    export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
fi
shift
exec "$environment/bin/pytest" --capture=sys "$@"
