#!/usr/bin/env bash
# Run the core's tests on the AVX-512 module, on a processor that lacks AVX-512. Needs Debian on x86-64.
#   tools/test-avx512.sh [PYTEST ARGUMENT...]
# It tests the Affetto that `python3` imports. Name other tests to run those instead. Downloads stay in build/avx512.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/avx512
source tools/cross.sh
core_tests="tests/kernels/test_gram.py tests/kernels/test_single.py tests/kernels/test_pairwise.py
    tests/representations/test_fits.py tests/representations/test_series.py tests/audio/test_mfcc.py
    tests/audio/test_spectra.py tests/audio/test_streams.py tests/curves/test_descriptors.py"

debian_packages bochs bochs-term bochsbios vgabios busybox-static cpio genisoimage isolinux kmod syslinux-common
if [ ! -f "$work/cd/linux" ]; then
    mkdir -p "$work/cd"
    (cd "$work" && apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ {print $2}')")
    dpkg-deb --extract "$work"/linux-image-*.deb "$work/linux"
    depmod --basedir "$work/linux" "$(ls "$work/linux/lib/modules")"
    cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work"/linux/boot/vmlinuz-* "$work/cd"
    mv "$work"/cd/vmlinuz-* "$work/cd/linux"
fi

# The emulated machine holds only its disk driver, and the files that Python needs to serve calls of the core.
drivers=$(modprobe --dirname "$work/linux" --set-version "$(ls "$work/linux/lib/modules")" --show-depends \
    --all ata_piix sd_mod | awk '$1 == "insmod" && !seen[$2]++ {print $2}')
files=$(python3 tools/avx512/guest.py --files)
# Each library gets one name, because Linux does not unpack a hard-linked file that is listed under two.
libraries=$(ldd $files 2>/dev/null | grep -o '/[^ ]* (' | cut -d' ' -f1 | xargs realpath --no-symlinks || true)
cat >"$work/init" <<END
#!/bin/busybox sh
busybox mount -t devtmpfs none /dev
for driver in $(echo $drivers); do busybox insmod \$driver; done
until [ -b /dev/sda ]; do busybox sleep 1; done
$(python3 tools/avx512/guest.py --command)
busybox poweroff -f
END
chmod +x "$work/init"
for file in /bin/busybox $drivers $files $libraries "$work/init"; do
    while [ -n "$file" ]; do echo "$file"; file=${file%/*}; done
done | sort -u | cpio --quiet --create --format newc --dereference >"$work/cd/root"
# Bochs 2.7 reports wrong sizes for the compact forms of saved registers, so Linux must not use them.
echo "default linux initrd=root rdinit=$work/init console=ttyS0,115200 quiet mitigations=off cryptomgr.notests" \
    "clearcpuid=xsaves,xsavec,pku" >"$work/cd/isolinux.cfg"
genisoimage -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table -o "$work/cd.iso" "$work/cd"

AFFETTO_EMULATOR=$work PYTHONPATH=tools/avx512${PYTHONPATH:+:$PYTHONPATH} \
    exec python3 -m pytest -p host -o "testpaths=$core_tests" -k "not real_music" "$@"
