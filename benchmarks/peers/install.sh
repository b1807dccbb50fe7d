#!/bin/sh
# Installs the peers into the folder given. Needs Python 3.12 as python3.12, and Node.js 24 with npm on the PATH.
set -eu
mkdir -p "$1" && cd "$1"
for peer in "dspy dspy==3.5.1" "pydantic pydantic-evals==2.82.0 openai==3.76.1" "inspect inspect-ai==0.3.298"; do
    set -- $peer
    python3.12 -m venv "$1"
    folder=$1 && shift
    "$folder/bin/pip" install --quiet "$@"
done
mkdir -p node/bin promptfoo
ln -sf "$(command -v node)" node/bin/node
npm install --prefix promptfoo --ignore-scripts --no-audit --no-fund promptfoo@0.126.0
