#!/usr/bin/env bash
# Writes the JSON Schemas and, if given a name such as v3, a folder of samples in today's formats.
# The samples of a released version stay as they are: they show that its files still open.
set -euo pipefail
cd "$(dirname "$0")/../.."
[[ ${BLENDFUZZ:-} ]] || cargo build --features planted
blendfuzz=${BLENDFUZZ:-target/debug/blendfuzz}

for name in case finding summary; do
  "$blendfuzz" schema $name > docs/schemas/$name.schema.json
done
[[ ${1:-} ]] || exit 0

samples=tests/samples/$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$samples"
export BLENDFUZZ_PLANT=DestBlend-INV_SRC_ALPHA-as-ONE

# A sweep of one case gives small files, so find a seed whose first case fails.
for seed in {1..500}; do
  search=(sweep --device cpu --format R8G8B8A8_UNORM --seed "$seed" --cases 1 --jobs 1)
  "$blendfuzz" "${search[@]}" --out "$scratch/run" &> /dev/null || [[ $? != 1 ]] || break
  rm -r "$scratch/run"
done
cp "$scratch/run/summary.json" "$samples/summary.json"
cp "$scratch"/run/findings/*.json "$samples/finding.json"
"$blendfuzz" baseline "$scratch/run" > "$samples/baseline.toml"

# On a slow device, a run can be stopped while its first failure is pending.
BLENDFUZZ_PLANT+=,slow "$blendfuzz" "${search[@]}" --out "$scratch/stopped" &
until compgen -G "$scratch/stopped/pending/*.json"; do kill -0 $!; sleep 0.1; done
kill $!
wait $! || [[ $? == 1 ]]
pending=("$scratch"/stopped/pending/*.json)
cp "${pending[0]}" "$samples/pending.json"
