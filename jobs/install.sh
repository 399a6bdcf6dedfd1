#!/usr/bin/env bash
# Installs this copy of whyred in a new environment at $1, apart from the code under test.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
case ${WHYRED_STORE:-} in s3://*) source+='[s3]' ;; esac

# The project's pins are not whyred's, and -I keeps its modules from standing in for pip's.
unset PIP_CONSTRAINT PIP_REQUIRE_HASHES
"${PYTHON:-python3}" -I -m venv "$1"
"$1/bin/python" -I -m pip install --quiet --disable-pip-version-check "$source"
