#!/usr/bin/env bash
# Run the core's tests on 64-bit Arm under qemu-user. Needs Debian on x86-64, and micromamba.
#   tools/test-arm.sh [PYTEST ARGUMENT...]
# Name other tests to run those instead. What it downloads and builds is kept in build/arm.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/arm
source tools/cross.sh
site=$work/python/lib/python$python_version/site-packages
core_tests="tests/kernels tests/representations tests/audio/test_mfcc.py tests/audio/test_spectra.py
    tests/models/test_model_file.py"

debian_packages qemu-user g++-aarch64-linux-gnu
target_python linux-aarch64 aarch64-manylinux_2_28 "$site"
install_affetto "$site" .so \
    CMAKE_SYSTEM_NAME=Linux CMAKE_SYSTEM_PROCESSOR=aarch64 CMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    "Python_INCLUDE_DIR=$work/python/include/python$python_version"

# Python takes this wrapper for itself, so the processes that tests start are emulated too.
emulated=$work/python/bin/emulated-python
cat >"$emulated" <<'END'
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -0 "$0" "${0%/*}/python3" "$@"
END
chmod +x "$emulated"
QEMU_LD_PREFIX=$(realpath "$(dirname "$(aarch64-linux-gnu-g++ -print-file-name=libc.so.6)")/..")
export QEMU_LD_PREFIX
exec "$emulated" -m pytest -o "testpaths=$core_tests" "$@"
