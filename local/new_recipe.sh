#!/usr/bin/env bash
# Write a recipe for your own corpus, as egs/NAME, or in the folder NAME if that has a slash.
set -euo pipefail
root=$(CDPATH='' cd -P -- "$(dirname -- "$0")/.." && pwd)
if (($# != 1)) || [[ $1 == -* ]]; then
  echo "usage: local/new_recipe.sh NAME" >&2
  exit 1
fi
folder=$1
[[ $folder == */* ]] || folder=$root/egs/$folder
exec "$root/utils/icefall-ext" init "$folder"
