#!/usr/bin/env bash
# Distils `fast` into models/fast. Run it from the repository's root after build-best.sh, whose two passes teach its
# own, then build connote again. A stopped run resumes.
#
#     recipes/builtin/build-fast.sh DATA_DIR
set -euo pipefail

work=target/builtin-data
python3 recipes/builtin/prepare.py "$1" $work
distill() {
    "${CONNOTE:-connote}" distill --text text --label emotion --label polarity --label event --cache $work/teacher "$@"
}
[ -d $work/fast-first ] ||
    distill --teacher $work/best-first -i $work/first/*/*.csv --recipe recipes/builtin/fast.toml -o $work/fast-first
distill --teacher models/best -i $work/second/*/*.csv --recipe recipes/builtin/fast-second.toml \
    --from $work/fast-first --dev $work/dev.csv -o models/fast --overwrite
