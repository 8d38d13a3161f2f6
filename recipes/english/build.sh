#!/usr/bin/env bash
# Rebuilds the bundled model `english`:  NESTNER_CORPORA=FOLDER recipes/english/build.sh WORK
# It takes about 25 minutes of one core. Repeated, it skips the steps that are done.
set -euo pipefail

work=${1:?name a folder to work in}
here=$(cd "$(dirname "$0")" && pwd)
# One thread, because the weights depend on the number of threads.
export OMP_NUM_THREADS=1

# Training goes on from the model of the first release, which that commit's recipe rebuilds.
mkdir -p "$work/first"
git -C "$here/../.." archive 7fb5403:src/nestner/bundled/english | tar -x -C "$work/first"

python "$here/gold_data.py" "$work"
[ -f "$work/answers.jsonl" ] || python "$here/answers.py" "$work"
[ -d "$work/student" ] || python "$here/student.py" "$work"
python "$here/final.py" "$work" "$here/../../src/nestner/bundled/english"
