#!/usr/bin/env bash
# Trains `best` into models/best. Run it from the repository's root, then build connote again. A stopped run resumes.
#
#     recipes/builtin/build-best.sh DATA_DIR
set -euo pipefail

python3 recipes/builtin/prepare.py "$1" target/builtin-data
"${CONNOTE:-connote}" train -i target/builtin-data/labelled/*.csv --text text \
    --label emotion --label polarity --label event \
    --recipe recipes/builtin/best.toml -o models/best --overwrite
