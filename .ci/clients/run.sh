#!/usr/bin/env bash
# Camunda 8's own clients against a server on loopback. Usage: run.sh PERDURE VENV, after `npm ci` in .ci
set -euo pipefail
perdure=$(realpath "$1")
venv=$(realpath "$2")
cd "$(dirname "$0")"

"$venv/bin/pip" install --quiet --requirement requirements.txt

export NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
timeout 120 "$venv/bin/python" python_client.py "$perdure"
timeout 120 node javascript_client.js "$perdure"
