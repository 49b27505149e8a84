#!/bin/sh
# Reads the secrets as root, and runs `tidegate` as a user who cannot, so that no command on a worker can either.
#   start.sh SECRETS_FOLDER REDIS_ADDRESS ARGUMENT...
set -eu
secrets=$1 address=$2
shift 2

TIDEGATE_REDIS_URL="redis://:$(cat "$secrets/password")@$address/0"
export TIDEGATE_REDIS_URL HOME=/home/tidegate
if [ "$1" = dashboard ]; then
  TIDEGATE_DASHBOARD_TOKEN=$(cat "$secrets/token")
  export TIDEGATE_DASHBOARD_TOKEN
fi
exec setpriv --reuid 65532 --regid 65532 --clear-groups tidegate "$@"
