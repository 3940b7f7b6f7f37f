#!/usr/bin/env bash
# Trains the embedded model into models/fast. Run it from the repository's root, then build connote again.
#
#     recipes/builtin/build-fast.sh DATA_DIR
set -euo pipefail

prepared=target/builtin-data
python3 recipes/builtin/prepare.py "$1" "$prepared"

# The sets that carry the event head are small, so they are read twice.
inputs=()
for file in "$prepared"/*.csv "$prepared"/clipeval.csv recipes/builtin/written/*.tsv recipes/builtin/written/*.tsv; do
    inputs+=(-i "$file")
done
"${CONNOTE:-connote}" train "${inputs[@]}" --text text --label emotion --label polarity --label event \
    --recipe recipes/builtin/fast.toml -o models/fast --overwrite
