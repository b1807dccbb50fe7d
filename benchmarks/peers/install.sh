#!/bin/sh
# Installs the peers into the folder given. Needs Node.js 24 with npm on the PATH.
# PYTHON picks the interpreter, as for make: on another build, a ratio is partly one between interpreters.
set -eu
mkdir -p "$1" && cd "$1"
for peer in "dspy dspy==3.5.1" "pydantic pydantic-evals==2.82.0 openai==3.76.1" "inspect inspect-ai==0.3.298"; do
    set -- $peer
    "${PYTHON:-python3}" -m venv "$1"
    folder=$1 && shift
    "$folder/bin/pip" install --quiet "$@"
done
mkdir -p node/bin promptfoo
ln -sf "$(command -v node)" node/bin/node
npm install --prefix promptfoo --ignore-scripts --no-audit --no-fund promptfoo@0.126.0
