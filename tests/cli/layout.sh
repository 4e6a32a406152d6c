#!/usr/bin/env bash
# layout.sh: no modules of the command include one another in a circle, and no folder is crowded.
set -euo pipefail
cd "${srcdir:?run this through make check}/tools/redlock"

# Prints "MODULE MODULE" for each include. A module is a .c file and its header.
includes() {
    grep '^#include "' ./*/*.[ch] | sed -E 's|.*/([a-z_]+)\.[ch]:#include "(.*/)?([a-z_]+)\.h"|\1 \3|'
}

includes | tsort >/dev/null
if { includes && echo output run; } | tsort >/dev/null 2>&1; then
    echo "a circle was not caught"
    exit 1
fi
for folder in */; do
    files=("$folder"*.[ch])
    echo "$folder ${#files[@]}"
    ((${#files[@]} <= 30))
done
