-- Records how a running run ended. The first ending stands.
-- KEYS: the run
-- ARGV: the ending; the holder's token, or '' to end the run only if its lease has run out
-- Returns the ending that stands, or nil if the run goes on or is not the caller's.
local state, token, deadline_ms, ending = unpack(redis.call('HMGET', KEYS[1], 'state', 'token', 'deadline_ms', 'ending'))
if state ~= 'running' then
  return ending
end
if ARGV[2] == '' then
  local time = redis.call('TIME')
  if time[1] * 1000 + time[2] / 1000 < tonumber(deadline_ms) then
    return false
  end
elseif ARGV[2] ~= token then
  return false
end

-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('HDEL', KEYS[1], 'deadline_ms', 'millicores', 'memory_bytes')
redis.call('HSET', KEYS[1], 'state', 'ended', 'ending', ARGV[1])
return ARGV[1]
