#!/bin/sh
# One member of the replicated Redis: `server OPTION...`, `sentinel OPTION...`, or `ready` for the probe.
# It runs in the volume, with SELF, POD_IP, MEMBERS, REDIS_PORT, SENTINEL_PORT and REDISCLI_AUTH set.
set -eu
trap exit TERM # A container's first process ignores it otherwise.

ask() {
  host=$1 port=$2
  shift 2
  [ "$host" != "$SELF" ] || host=$POD_IP # Not every network lets a pod reach itself through a Service.
  timeout 2 redis-cli -h "$host" -p "$port" "$@" 2>/dev/null | tr -d '\r'
}

# Counts the lines of a server's INFO that match a pattern.
count() { ask "$1" "$REDIS_PORT" info | grep -Ec "^($2)" || true; }

# A line for each Sentinel that answers, the newest first: its epoch, the master, and the master's flags.
views() {
  for member in $MEMBERS; do
    ask "$member" "$SENTINEL_PORT" sentinel master tidegate |
      awk 'NR % 2 { key = $0; next } { of[key] = $0 } END { if (of["ip"]) print of["config-epoch"], of["ip"], of["flags"] }'
  done | sort -rn
}

# Prints why this member, which the Sentinels name as the master, must not start as that yet.
reason_not_to_lead() {
  for member in $MEMBERS; do
    [ "$member" != "$SELF" ] || continue
    if [ ! -d appendonlydir ]; then
      # An empty master would empty its replicas.
      if [ "$(count "$member" 'loading:0')" = 0 ] || [ "$(count "$member" 'db[0-9]+:')" != 0 ]; then
        echo "this volume is empty, and $member has data or does not answer"
      fi
    elif [ "$(date +%s)" -lt "$patient_until" ] && [ "$(count "$member" 'slave_priority:[1-9]')" != 0 ]; then
      # Writes that it took during the failover would be lost.
      echo "$member is about to take over"
    fi
  done
}

find_master() {
  patient_until=$(($(date +%s) + 60)) said=
  while :; do
    # The others may have lost their volumes, and a master that starts as a replica of theirs would never lead again.
    own=$(ask "$SELF" "$SENTINEL_PORT" ping)
    known=$(views)
    master=$(echo "$known" | awk 'NR == 1 { print $2 }')
    if [ "$own" != PONG ]; then
      reason="this member's Sentinel does not answer"
    elif [ "$(echo "$known" | grep -c .)" -lt 2 ]; then
      reason="fewer than two Sentinels answer"
    elif echo "$known" | grep -q failover_in_progress; then
      reason="a failover is in progress"
    elif [ "$master" = "$SELF" ]; then
      reason=$(reason_not_to_lead)
    else
      reason=
    fi
    [ -n "$reason" ] || return 0
    [ "$reason" = "$said" ] || echo "Waiting: $reason"
    said=$reason
    sleep 0.5
  done
}

# Sentinel cannot tell how old a restarted replica's data is, so that is not promoted until it has a new copy on disk.
allow_promotion_once_in_step() {
  in_step='master_link_status:up|aof_enabled:1|aof_rewrite_in_progress:0|aof_rewrite_scheduled:0'
  until [ "$(count "$SELF" "$in_step")" = 4 ] && [ "$(ask "$SELF" "$REDIS_PORT" config set replica-priority 100)" = OK ]; do
    sleep 0.5
  done
}

server() {
  find_master
  if [ "$master" != "$SELF" ]; then
    set -- "$@" --replicaof "$master" "$REDIS_PORT" --replica-priority 0
    allow_promotion_once_in_step &
  fi
  exec redis-server "$@" --port "$REDIS_PORT" --replica-announce-ip "$SELF" --masterauth "$REDISCLI_AUTH"
}

# The same after a lost volume, or the other Sentinels would count this one twice.
sentinel_id() { echo "$1" | sha1sum | cut -c 1-40; }

# Only the master and the epochs are kept from Sentinel's last file. The members are listed here, because a Sentinel
# that starts while the master is down could not find them, and would fail a failover that it was chosen to lead.
sentinel() {
  umask 077
  password=$(printf %s "$REDISCLI_AUTH" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')
  master=$(grep -s '^sentinel monitor ' sentinel.conf | cut -d ' ' -f 4)
  : "${master:=${MEMBERS%% *}}"
  {
    echo "sentinel resolve-hostnames yes"
    echo "sentinel announce-hostnames yes"
    echo "sentinel announce-ip $SELF"
    echo "sentinel myid $(sentinel_id "$SELF")"
    echo "sentinel monitor tidegate $master $REDIS_PORT 2"
    grep -sE '^sentinel [a-z]+-epoch ' sentinel.conf || true
    for member in $MEMBERS; do
      [ "$member" = "$master" ] || echo "sentinel known-replica tidegate $member $REDIS_PORT"
      [ "$member" = "$SELF" ] || echo "sentinel known-sentinel tidegate $member $SENTINEL_PORT $(sentinel_id "$member")"
    done
    echo "sentinel down-after-milliseconds tidegate 5000"
    echo "sentinel failover-timeout tidegate 10000"
    printf 'sentinel auth-pass tidegate "%s"\nrequirepass "%s"\n' "$password" "$password"
  } >sentinel.new
  sync sentinel.new
  mv sentinel.new sentinel.conf
  exec redis-server sentinel.conf --sentinel --port "$SENTINEL_PORT" "$@"
}

ready() {
  [ "$(count "$SELF" 'role:master|loading:0')" = 2 ] ||
    [ "$(count "$SELF" 'master_link_status:up|slave_priority:[1-9]')" = 2 ]
}

"$@"
