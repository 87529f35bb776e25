#!/bin/sh
# Runs Redis in the current folder. Arguments are passed on to redis-server.
set -u

# Reactor trims its copy too, so a Secret made with `echo` works.
password=$(printf %s "$REDIS_PASSWORD" | sed 's/^[[:space:]]*//; s/[[:space:]]*$//')
set -- redis-server --requirepass "${password:?is empty}" --maxmemory-policy noeviction \
  --appendonly yes --save '' "$@"

"$@" &
server=$!
trap 'kill "$server"; wait "$server"; exit $?' TERM INT
wait "$server"
status=$?

# A power cut can mangle the file. Claims hold without it, so starting empty beats a crash loop.
if [ "$status" -ne 1 ] || [ ! -d appendonlydir ]; then exit "$status"; fi
echo "Redis did not start with its append-only file: moving that to appendonlydir.unreadable and starting empty."
rm -rf appendonlydir.unreadable
mv appendonlydir appendonlydir.unreadable
trap - TERM INT
exec "$@"
