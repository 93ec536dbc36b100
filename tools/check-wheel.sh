#!/usr/bin/env bash
# Build the sdist and a wheel from it, repair the wheel into wheelhouse/, and use it in a clean environment
# outside the checkout. Linux only; needs build, auditwheel and patchelf (see .ci/requirements.txt).
#   tools/check-wheel.sh WHEEL    checks that wheel, and does not compile another
set -euo pipefail
wheel=${1+$(realpath -e "$1")}
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m build ${wheel:+--sdist} --outdir "$work/dist" -Ccmake.define.AFFETTO_WERROR=ON >"$work/log" 2>&1 ||
    { cat "$work/log"; exit 1; }
[ -z "$wheel" ] || cp "$wheel" "$work/dist"
tar -tzf "$work"/dist/*.tar.gz | cut -d/ -f2- >"$work/listed"
if find CMakeLists.txt cpp python -type f ! -name '*.pyc' ! -name '*.so' | grep -vxFf "$work/listed"; then
    echo "the sdist lacks these files"
    exit 1
fi
auditwheel repair --wheel-dir "$work/repaired" "$work"/dist/*.whl 2>"$work/log" || { cat "$work/log"; exit 1; }
mkdir -p wheelhouse
cp "$work"/dist/*.tar.gz "$work"/repaired/*.whl wheelhouse/

cd "$work"
export AFFETTO_CACHE="$work/cache" AFFETTO_DATA="$work/data"
python3 -m venv clean
clean/bin/pip install repaired/*.whl
clean/bin/python -c 'import importlib.util; assert importlib.util.find_spec("beetsplug.affetto")'
clean/bin/affetto demo --keep demo
clean/bin/affetto score demo/new -o scores.csv
clean/bin/affetto curve demo/new -o curves.csv
[ "$(wc -l <scores.csv)" = 11 ] && [ "$(wc -l <curves.csv)" -gt 100 ] || { echo "rows are missing"; exit 1; }
echo "$(basename repaired/*.whl) works"
