-- Ends a run that no worker has acquired, or asks its worker to stop it.
-- KEYS: the run
-- ARGV: the ending of a run that never started; optionally any value, to leave a run alone that a worker has
-- Returns its ending, or nil while it still runs.
local state, ending = unpack(redis.call('HMGET', KEYS[1], 'state', 'ending'))
if state ~= 'queued' and (state ~= 'running' or ARGV[2]) then
  return ending
end

-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('HDEL', KEYS[1], 'stop')
if state == 'running' then
  redis.call('HSET', KEYS[1], 'stop', 1)
  return false
end
redis.call('HSET', KEYS[1], 'state', 'ended', 'ending', ARGV[1])
return ARGV[1]
