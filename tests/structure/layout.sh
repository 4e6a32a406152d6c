#!/usr/bin/env bash
# layout.sh: no modules include one another in a circle, and no folder is crowded.
set -euo pipefail
cd "${srcdir:?run this through make check}"

# Prints "MODULE MODULE" for each include under a folder. A module is a .c file and its header.
includes() {
    (cd "$1" && grep -r --include='*.[ch]' '^#include "' .) |
        sed -E 's|^\./(.*)\.[ch]:#include "(.*)\.h".*|\1 \2|'
}

# The command's includes need not name a folder, and its files' names are all different.
library() { includes lib; }
tool() { includes tools/redlock | sed -E 's|[a-z.]+/||g'; }

library | tsort >/dev/null
tool | tsort >/dev/null
if { library && echo engine/state engine/engine; } | tsort >/dev/null 2>&1 ||
    { tool && echo output run; } | tsort >/dev/null 2>&1; then
    echo "a circle was not caught"
    exit 1
fi

crowded=$(find lib tools tests -type f \( -name '*.[ch]' -o -name '*.lua' -o -name '*.sh' \) -printf '%h\n' |
    sort | uniq -c | awk '$1 > 30')
[[ -z $crowded ]] || {
    echo "folders with over 30 files: $crowded"
    exit 1
}
