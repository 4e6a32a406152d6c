#!/usr/bin/env bash
# calls.sh: the library's files call only downward, and the engine never calls the system.
#
# It reads the symbols of the compiled objects, so a call through a macro counts too.
set -euo pipefail
export LC_ALL=C

# From the top down. A file may call its own folder and those after it.
layers='api runtime engine redis node core config base'

# All that engine/ and core/ may call outside themselves: memory, strings, and pure helpers.
pure='^(malloc|calloc|realloc|free|(__)?(v?snprintf|mem[a-z]*|st[rp](n?cpy|n?len|n?cmp|spn|chr|str))(_chk)?|bcmp|strtoll'
pure+='|redlock__(heap|table|info)_.*|redlock__(sha1|fault_set|fault_not_redis)'
pure+='|redlock__text_(append|hash|hex))$'

# What compilers and sanitizers add.
added='^(_GLOBAL_OFFSET_TABLE_|__(asan|tsan|ubsan|gcov|stack_chk|popcount|start_|stop_).*)$'

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints "FOLDER/FILE D|U SYMBOL" for each symbol that an object in the archive's list has or needs.
symbols() {
    local object
    for object in lib/{*,engine/*}/libinternal_la-*.lo; do
        local name=${object#*libinternal_la-} folder=${object%/*}
        # An object outlives its source file in an old build directory.
        [[ -f $srcdir/$folder/${name%.lo}.c ]] || continue
        object=$folder/$(sed -n "s/^\(non_\)\?pic_object='\(.*\)'/\2/p" "$object" | head -n 1)
        nm -g "$object" | awk -v file="${folder#lib/}/${name%.lo}" -v added="$added" \
            '$NF !~ added { print file, ($(NF - 1) == "U" ? "U" : "D"), $NF }'
    done
}

# Prints each fault in the table of symbols $1.
find_faults() {
    awk -v layers="$layers" -v pure="$pure" -v calls="$work/calls" '
        function layer(file) { return index(layers, substr(file, 1, index(file, "/") - 1)) }
        function is_pure(file) { return file ~ /^(engine|core)\// }
        NR == FNR { if ($2 == "D") home[$3] = $1; next }
        $2 != "U" { next }
        is_pure($1) && !is_pure(home[$3]) && $3 !~ pure { print $1, "is not pure: it calls", $3 }
        home[$3] == "" { next }
        layer(home[$3]) < layer($1) { print $1, "calls upward:", $3, "in", home[$3] }
        { print $1, home[$3] >calls }' "$1" "$1"
    { tsort "$work/calls" >/dev/null; } 2>&1 | sed 's/.*contains a loop.*/a circle of calls:/' || true
}

srcdir=${srcdir:?run this through make check}
symbols >"$work/symbols"
faults=$(find_faults "$work/symbols")
if [[ -n $faults ]]; then
    echo "$faults"
    exit 1
fi
echo "$(sort -u "$work/calls" | wc -l) calls between files, all downward"

# The check can fail.
while read -r file symbol complaint; do
    { cat "$work/symbols" && echo "$file U $symbol"; } >"$work/spoilt"
    if [[ $(find_faults "$work/spoilt") != *"$complaint"* ]]; then
        echo "a call of $symbol in $file was not caught"
        exit 1
    fi
done <<'END'
engine/scheduler redlock__round_start circle
node/node redlock__encode upward
engine/lock/round redlock__os_now not pure
engine/lock/explain strerror_r not pure
core/vote pthread_mutex_lock not pure
END
