#!/usr/bin/env bash
# The console in headless Chromium, against servers on loopback. Usage: run.sh PERDURE SHOP, after `npm ci` in .ci
set -euo pipefail
PERDURE=$(realpath "$1")
SHOP=$(realpath "$2")
CHROMIUM=${CHROMIUM:-$(command -v chromium)}
export PERDURE SHOP CHROMIUM NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
cd "$(dirname "$0")"

timeout 300 node --test --test-concurrency=2 --test-reporter=spec ./*.test.js
