#!/usr/bin/env bash
# Installs the project into .venv, with the extras named in $1. Does nothing if that is up to date.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
stamp="$root/.venv/installed-${1:-plain}"

if ! cmp -s "$root/pyproject.toml" "$stamp"; then
    echo "Installing into .venv. The first time, this takes a few minutes." >&2
    [ -x "$root/.venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$root/.venv"
    "$root/.venv/bin/python" -m pip install --quiet --editable "$root${1:+[$1]}" >&2
    cp "$root/pyproject.toml" "$stamp"
fi
