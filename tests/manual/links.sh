#!/usr/bin/env bash
# links.sh: every link in the manual leads to a file and a heading, in the source and once installed.
set -euo pipefail

source=$(realpath "${srcdir:?run this through make check}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

prose() { awk '/^```/ { in_code = !in_code; next } !in_code' "$1"; }

anchors() { prose "$1" | sed -En 's/^#+ //p' | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9 _\n-' | tr ' ' -; }

# Prints the dead links of the pages in a folder and under its docs/.
dead_links() {
    local page link file
    for page in "$1"/*.md $(find "$1/docs" -name '*.md'); do
        while read -r link; do
            file=${link%%#*}
            file=${page%/*}/${file:-${page##*/}}
            if [[ ! -e $file ]] || { [[ $link == *#* ]] && ! grep -qxF -- "${link#*#}" <(anchors "$file"); }; then
                echo "${page#"$1"/}: $link"
            fi
        done < <(prose "$page" | grep -oE '\]\([^):]+\)' | tr -d '])(')
    done
}

expect() {
    [[ $2 == "$3" ]] || {
        printf '%s:\n%s\n' "$1" "$2"
        exit 1
    }
}

expect "dead links in the source" "$(dead_links "$source")" ""

MAKEFLAGS='' make -s install-data DESTDIR="$work" >/dev/null
readme=$(find "$work" -name README.md)
manual=${readme%/*}
expect "dead links in the installed manual" "$(dead_links "$manual")" ""
expect "the developers' pages are installed" "$(find "$manual" -name development)" ""

echo '[a](docs/none.md) [b](docs/keys.md#none) [c](#limits)' >>"$readme"
expect "two dead links were planted, and these were found" "$(dead_links "$manual")" \
    $'README.md: docs/none.md\nREADME.md: docs/keys.md#none'
