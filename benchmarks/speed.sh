#!/usr/bin/env bash
# Measure every figure of docs/speed.md, in one run. It needs the extra `benchmark`, Linux and an idle machine.
#   benchmarks/speed.sh DATA    DATA is the folder that holds deam/, quadrants/ and soundtracks/
set -euo pipefail
data=$(realpath -e "$1")
cd "$(dirname "$0")/.."
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE  # they would slow the peers

run() {
    echo "== $1"
    python -m "benchmarks.$1" "${@:2}"
}

run commands "$data"
run races || echo "a race missed its target"
run peak
run single "$data"/deam/excerpts "$data"/quadrants "$data"/soundtracks
run neighbours "$data"
run scale "$data" costs train series
