#!/usr/bin/env bash
# Run a command beside a throwaway PostgreSQL that listens only on a socket in a private folder.
# It gets TEST_DATABASE_URL, and TEST_DATABASE_RESTART: a command that crashes and restarts it.
set -euo pipefail

bin=$(dirname "$(command -v initdb || ls -d /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1)")
folder=$(mktemp -d)
as_owner=""
if [ "$(id -u)" -eq 0 ]; then # PostgreSQL refuses to run as root
  chown postgres "$folder"
  as_owner="runuser -u postgres --"
fi
control="cd / && $as_owner $bin/pg_ctl --silent -D $folder/data -l $folder/log"
trap '(eval "$control -m immediate stop"); rm -rf "$folder"' EXIT

(cd / && $as_owner "$bin/initdb" -D "$folder/data" -U misheard -E UTF8 --no-locale --no-sync -A trust >/dev/null)
printf "listen_addresses = ''\nunix_socket_directories = '%s'\n" "$folder" >>"$folder/data/postgresql.conf"
(eval "$control start")

export TEST_DATABASE_URL="postgres://misheard@${folder//\//%2F}/postgres"
export TEST_DATABASE_RESTART="$control -m immediate restart"
"$@"
