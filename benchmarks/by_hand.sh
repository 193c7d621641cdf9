#!/bin/sh
# An audited final-newline fix from standard tools and pre-commit-hooks. Usage: by_hand.sh SOURCE NEW_FOLDER
set -eu
source=$1 copy=$2

digest_of_source() {
  cd "$source"
  find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum
}
add_newlines() {
  find "$copy" -type f -regex '.*\.\(py\|c\|js\|sh\|rs\)' -print0 | xargs -0 -P 2 end-of-file-fixer >/dev/null
}

first=$(digest_of_source)
mkdir "$copy"
tar -C "$source" --exclude=./.git -cf - . | tar -C "$copy" -xf -
add_newlines || : # it fails when it changes something
add_newlines      # so this is the recheck
diff --recursive --brief --no-dereference --exclude=.git "$source" "$copy" >/dev/null || :
test "$first" = "$(digest_of_source)"
