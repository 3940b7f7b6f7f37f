#!/usr/bin/env bash
# Trains `best` into models/best. Run it from the repository's root, then build connote again. A stopped run resumes.
#
#     recipes/builtin/build-best.sh DATA_DIR
set -euo pipefail

work=target/builtin-data
python3 recipes/builtin/prepare.py "$1" $work
train() {
    "${CONNOTE:-connote}" train --text text --label emotion --label polarity --label event "$@"
}
[ -d $work/best-first ] || train -i $work/first/both/*.csv --recipe recipes/builtin/best.toml -o $work/best-first
train -i $work/second/both/*.csv --recipe recipes/builtin/best-second.toml --from $work/best-first --dev $work/dev.csv \
    -o models/best --overwrite
