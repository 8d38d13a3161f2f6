#!/usr/bin/env bash
# Rebuilds the bundled model `biomedical`:  NESTNER_CORPORA=FOLDER recipes/biomedical/build.sh WORK
# It takes about 110 minutes of one core. Repeated, it skips the steps that are done.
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

[ -f "$work/gold-dev.jsonl" ] || python "$here/gold_data.py" "$work"
[ -d "$work/encoder" ] || python "$here/lower_layers.py" "$work/encoder"
train teacher teacher --config "$here/teacher.toml" --encoder "$work/encoder"
[ -d "$work/teacher-int8" ] || nestner export "$work/teacher" --int8 --tolerance 1 --threads 1 \
    --dev "$work/teacher-dev.jsonl" -o "$work/teacher-int8"

# The student first learns from the gold alone, and so shows where it needs the teacher.
train gold gold --config "$here/student.toml" --epochs 2
[ -f "$work/questions.jsonl" ] || python "$here/questions.py" "$work"
python "$here/answers.py" "$work"
[ -d "$work/student" ] || python "$here/student.py" "$work"
python "$here/final.py" "$work" "$here/../../src/nestner/bundled/biomedical"
