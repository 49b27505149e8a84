-- Acquires a queued run for one holder, or renews that holder's lease on it. It reads no clock: see adapters/rq/leases.py.
-- KEYS: the run, its RQ job
-- ARGV: token, then fields and values to record
-- Returns the run's fields and values, or none if it is not the caller's.

-- The job has been delivered. First, because Redis at maxmemory checks only a script's first write, and allows this one.
redis.call('DEL', KEYS[2])
local state, token = unpack(redis.call('HMGET', KEYS[1], 'state', 'token'))
if not (state == 'queued' or (state == 'running' and token == ARGV[1])) then
  return {}
end

redis.call('HINCRBY', KEYS[1], 'renewals', 1)
redis.call('HSET', KEYS[1], 'state', 'running', 'token', ARGV[1], unpack(ARGV, 2))
return redis.call('HGETALL', KEYS[1])
