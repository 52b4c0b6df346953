#!/usr/bin/env bash
# The tests use a real browser, database server, proxy, LaTeX and Piper.
set -euo pipefail
cd "$(dirname "$0")/.."

# Piper's runtime has no build for Python 3.15, so it gets an environment of its own.
if ! command -v piper >/dev/null && [ ! -x .piper/bin/piper ]; then
  if ! PYENV_VERSION=3.14 python3.14 -m venv --clear .piper 2>/dev/null; then
    rm -rf .piper
    micromamba create -q -y -p "$PWD/.piper" -c conda-forge python=3.14 pip ||
      { echo "The tests need Piper, and that needs python3.14 or micromamba." >&2; exit 1; }
  fi
  .piper/bin/python -m pip install -q piper-tts
fi

missing=()
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || [ -n "${CHROMIUM:-}" ] || missing+=(chromium)
command -v nginx >/dev/null || [ -x /usr/sbin/nginx ] || missing+=(nginx-light)
command -v openssl >/dev/null || missing+=(openssl)
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
kpsewhich booktabs.sty >/dev/null 2>&1 || missing+=(texlive-latex-base texlive-latex-recommended)
[ ${#missing[@]} -eq 0 ] && exit

if ! command -v apt-get >/dev/null; then
  echo "The tests need these programs; install them and run again: ${missing[*]}" >&2
  exit 1
fi
echo "Installing for the tests: ${missing[*]}"
sudo=$([ "$(id -u)" -eq 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
