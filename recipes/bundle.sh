#!/usr/bin/env bash
# Rebuilds a bundled model from its recipe:  NESTNER_CORPORA=FOLDER recipes/bundle.sh genia
# Given a second folder, it keeps the models there, and goes on from those that it finds.
set -euo pipefail

name=${1:?name a recipe, such as genia}
corpora=${NESTNER_CORPORA:?set NESTNER_CORPORA: see docs/benchmarks.md}
recipes=$(cd "$(dirname "$0")" && pwd)
work=${2:-$(mktemp -d)}

# One thread, because the weights depend on the number of threads.
run() {
    [ -d "$work/$1" ] || nestner "${@:2}" --threads 1 -o "$work/$1" --resume
}

if [ "$name" = genia ]; then
    dev=("$corpora"/genia-documents/dev*)
    data=("$corpora"/genia/train-complete* --dev "${dev[@]}")
    command=(distill --raw-words 400000)
    for abstracts in drugprot nlm-gene bionlp13cg ncbi-disease; do
        command+=(--raw "$corpora/$abstracts"/train*)
    done
    for teacher in table characters context; do
        run "genia-$teacher" train "${data[@]}" --config "$recipes/genia-teachers/$teacher.toml"
        command+=(--teacher "$work/genia-$teacher")
    done
else
    dev=("$corpora/$name"/dev*)
    data=("$corpora/$name"/train* --dev "${dev[@]}")
    command=(train)
fi

if [ "$name" = germeval ]; then
    teacher=$work/germeval-teacher raw=$work/rewritten.jsonl
    run germeval-teacher train "${data[@]}" --config "$recipes/germeval/teacher.toml"
    [ -d "$teacher-int8" ] ||
        nestner export "$teacher" --int8 --dev "${dev[@]}" --threads 1 -o "$teacher-int8"
    [ -f "$raw" ] || OMP_NUM_THREADS=1 python "$recipes/germeval/rewrite.py" "${data[0]}" "$raw"
    command=(distill --teacher "$teacher-int8" --raw "$raw")
fi

run "$name" "${command[@]}" "${data[@]}" --config "$recipes/$name.toml" --refit
nestner export "$work/$name" --int8 --dev "${dev[@]}" --threads 1 --overwrite \
    -o "$recipes/../src/nestner/bundled/$name"
[ $# -gt 1 ] || rm -r "$work"
