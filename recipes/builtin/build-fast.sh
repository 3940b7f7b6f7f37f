#!/usr/bin/env bash
# Distils models/best into models/fast. Run it from the repository's root, then build connote again. A stopped run resumes.
#
#     recipes/builtin/build-fast.sh DATA_DIR
set -euo pipefail

python3 recipes/builtin/prepare.py "$1" target/builtin-data
"${CONNOTE:-connote}" distill --teacher models/best -i target/builtin-data/*labelled/*.csv --text text \
    --label emotion --label polarity --label event \
    --cache target/builtin-data/teacher --recipe recipes/builtin/fast.toml -o models/fast --overwrite
