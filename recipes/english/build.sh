#!/usr/bin/env bash
# Rebuilds the bundled model `english`:  NESTNER_CORPORA=FOLDER recipes/english/build.sh WORK
# It takes about 80 minutes of one core. Repeated, it skips the steps that are done.
set -euo pipefail

work=${1:?name a folder to work in}
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$work"
# One thread, because the weights depend on the number of threads.
export OMP_NUM_THREADS=1

train() {
    local model=$1 data=$2
    shift 2
    [ -d "$work/$model" ] || nestner train "$work/$data-train.jsonl" --dev "$work/$data-dev.jsonl" \
        --threads 1 --resume -o "$work/$model" "$@"
}

python "$here/gold_data.py" "$work"
train teacher teacher --config "$here/teacher.toml"
[ -d "$work/teacher-int8" ] || nestner export "$work/teacher" --int8 --tolerance 1 --threads 1 \
    --dev "$work/teacher-dev.jsonl" -o "$work/teacher-int8"
for part in 1 2; do
    [ -f "$work/answers-$part.jsonl" ] || python "$here/answers.py" "$work" "$part" 2
done

# The student first learns from the gold alone, which needs no teacher.
train gold gold --config "$here/student.toml" --epochs 2
[ -d "$work/student" ] || python "$here/student.py" "$work"
python "$here/final.py" "$work" "$here/../../src/nestner/bundled/english"
