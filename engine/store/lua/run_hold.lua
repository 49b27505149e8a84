-- Acquires a queued run for one work horse, or renews that horse's lease on it.
-- KEYS: the run, its output
-- ARGV: token, lease in ms, output's time to live in s, then fields and values to record
-- Returns 'run', 'stop' (it is yours, and must be stopped) or 'refused'.
local state, token, stop = unpack(redis.call('HMGET', KEYS[1], 'state', 'token', 'stop'))
if not (state == 'queued' or (state == 'running' and token == ARGV[1])) then
  return 'refused'
end

local time = redis.call('TIME')
local deadline_ms = string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000) + ARGV[2])
-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('EXPIRE', KEYS[2], ARGV[3])
redis.call('HSET', KEYS[1], 'state', 'running', 'token', ARGV[1], 'deadline_ms', deadline_ms, unpack(ARGV, 4))
return stop and 'stop' or 'run'
