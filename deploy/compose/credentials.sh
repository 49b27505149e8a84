#!/bin/sh
# Generates compose.yaml's secrets, once, and gives the URL and the link to whoever owns compose.yaml.
#   credentials.sh SECRETS_FOLDER OWNERS_FOLDER COMPOSE_FILE REDIS_PORT DASHBOARD_PORT
set -eu
umask 077
secrets=$1 folder=$2

for name in password token; do
  [ -s "$secrets/$name" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$secrets/$name"
done
password=$(cat "$secrets/password")

echo "requirepass $password" > "$secrets/redis.conf"
if id redis > /dev/null 2>&1; then
  chown redis "$secrets/redis.conf"
fi

rm -f "$folder/compose-url" "$folder/compose-dashboard"
echo "redis://:$password@127.0.0.1:$4/0" > "$folder/compose-url"
echo "http://127.0.0.1:$5/#token=$(cat "$secrets/token")" > "$folder/compose-dashboard"
chmod 700 "$folder"
chown "$(stat -c %u:%g "$3")" "$folder" "$folder/compose-url" "$folder/compose-dashboard"
echo "Dashboard: $(cat "$folder/compose-dashboard")"
