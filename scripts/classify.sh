#!/usr/bin/env bash
# Sets everything up and classifies the given paintings or, given none, a picture that it draws.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
bash "$root/scripts/setup.sh"

if [ $# -eq 0 ]; then
    "$root/.venv/bin/python" -m artfusion_hf.example "$root/example.png"
    set -- "$root/example.png"
fi
exec "$root/.venv/bin/artfusion" predict "$@"
