#!/usr/bin/env bash
# Check on Linux that the core compiles for macOS on Arm, with the clang, libc++ and Apple's C headers of PyPI's ziglang.
# Nothing is linked or run. Needs ziglang, pybind11 and cmeel-eigen (see .ci/requirements.txt).
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ZIG_GLOBAL_CACHE_DIR=$work ZIG_LOCAL_CACHE_DIR=$work

setting() { python3 -c "import sysconfig; print(sysconfig.$1)"; }

# This machine's Python headers stand in for macOS's. Debian keeps the real pyconfig.h in a folder of its own.
headers=$(setting 'get_path("include")')
cp -RL "$headers" "$work/python"
real_config=$(dirname "$headers")/$(setting 'get_config_var("MULTIARCH")')/$(basename "$headers")/pyconfig.h
[ ! -e "$real_config" ] || cp "$real_config" "$work/python"

site=$(python3 -c 'import pathlib, pybind11; print(pathlib.Path(pybind11.__file__).parents[1])')
for source in cpp/bindings/*.cpp; do
    [ "$source" != cpp/bindings/cpu.cpp ] || continue  # only built for x86-64
    # Making code would take minutes and find no more, but zig's driver insists on it. So its clang is called directly.
    python3 -m ziglang c++ -target aarch64-macos.11.0 -std=c++20 -Icpp/include \
        -DAFFETTO_MODULE=_core_baseline -DEIGEN_DONT_PARALLELIZE -DEIGEN_FAST_MATH=0 \
        -isystem "$work/python" -isystem "$site/pybind11/include" -isystem "$site/cmeel.prefix/include/eigen3" \
        -E "$source" >"$work/source.ii"
    python3 -m ziglang clang -target arm64-apple-macos11 -std=c++20 -fsyntax-only -Wall -Wextra -Werror "$work/source.ii"
done
echo "the core compiles for macOS"
