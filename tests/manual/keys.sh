#!/usr/bin/env bash
# keys.sh: every kind of key that the library writes is in the operator's sizing, and has its format.
set -euo pipefail
cd "${srcdir:?run this through make check}"

sizing=$(sed -n '/^## Sizing/,/^## [^S]/p' docs/operating.md)
kinds=$(grep -oE 'HELPER_MARK "[a-z]+"' lib/core/keys.h | cut -d'"' -f2)
for kind in $kinds; do
    if [[ $sizing != *":redlock-$kind"* ]] || ! grep -q ":redlock-$kind" docs/keys.md; then
        echo "docs/operating.md or docs/keys.md lacks :redlock-$kind"
        exit 1
    fi
done
