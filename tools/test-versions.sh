#!/usr/bin/env bash
# Run the tests with the oldest Python and dependencies that pyproject.toml allows, and then with the newest. Needs uv.
#   tools/test-versions.sh [PYTEST ARGUMENT...]
# uv takes each Python from the PATH, or downloads it. The environments and their builds are kept in build/.
set -euo pipefail
cd "$(dirname "$0")/.."
status=0

# test_with NAME PYTHON RESOLUTION PYTEST_ARGUMENT...
test_with() {
    local environment=build/$1
    echo "== the $1 versions"
    uv venv --quiet --clear --python "$2" "$environment"
    # librosa and pyts would hold NumPy and SciPy to their own bounds, so the tests that need them are skipped.
    printf '%s\n' librosa pyts >"$environment/excluded.txt"
    uv pip install --quiet --python "$environment" --resolution "$3" --excludes "$environment/excluded.txt" \
        --requirements pyproject.toml --extra test
    uv pip install --quiet --python "$environment" --no-deps --reinstall . "-Cbuild-dir=$environment-core"
    "$environment/bin/pytest" "${@:4}" || status=1
}

test_with oldest 3.11 lowest-direct "$@"
test_with newest 3.14 highest "$@"
exit $status
