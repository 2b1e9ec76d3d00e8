#!/usr/bin/env bash
# small_install.sh FOLDER [OPTION...]: an environment without Paddle that runs `predict` and `serve`.
# The options (--model, --backbone, --precision) say which model's graphs to build into FOLDER/cache.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
small=${1:?name a new folder}
shift
mkdir "$small"
full=$(mktemp -d)
trap 'rm -rf "$full"' EXIT
python="python$(cat "$source/.python-version")"
export VGGLOC_CACHE="$small/cache"

# A complete install builds the graphs.
"$python" -m venv "$full"
"$full/bin/pip" wheel --quiet --no-deps --wheel-dir "$full/wheel" "$source"
"$full/bin/pip" install --quiet --no-compile "$full"/wheel/*.whl
"$full/bin/vggloc" predict "$source/docs/example.jpg" "$@"

# The graphs are valid only for the same OpenVINO, so every package keeps its version.
"$full/bin/pip" list --format freeze --exclude vggloc >"$full/versions.txt"
grep -vE '^(paddlepaddle|onnx|huggingface_hub|scikit-learn|scipy|pycocotools|setuptools)\b' \
    "$source/requirements.txt" >"$full/needed.txt"
"$python" -m venv --without-pip "$small"
install=("$full/bin/pip" --python "$small/bin/python" install --quiet)
"${install[@]}" --requirement "$full/needed.txt" --constraint "$full/versions.txt"
"${install[@]}" --no-deps "$full"/wheel/*.whl
"$small/bin/vggloc" predict "$source/docs/example.jpg" "$@"
