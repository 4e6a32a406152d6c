#!/bin/sh
# code-block.sh PAGE LANGUAGE [TEXT]: prints the first block of code in a Markdown page that is in
# that language and contains TEXT, or fails.
awk -v language="$2" -v text="${3:-}" '
    $0 == "```" language { inside = 1; block = ""; next }
    inside && $0 == "```" && (text == "" || index(block, text)) { found = 1; exit }
    $0 == "```" { inside = 0 }
    inside { block = block $0 "\n" }
    END { printf "%s", found ? block : ""; exit !found }' "$1" && exit
echo "$1 has no $2 block with \"${3:-}\"" >&2
exit 1
