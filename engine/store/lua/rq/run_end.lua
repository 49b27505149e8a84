-- Records how a running run ended. The first ending stands.
-- KEYS: the run, the inbox for reports
-- ARGV: the ending; the holder's token; a count of renewals, to end the run only if it has had no more, or '';
--   optionally the op and data of a report, which is sent if this ends the run
-- Returns the ending that stands, or nil if the run goes on or is not that holder's.
local state, token, renewals, ending = unpack(redis.call('HMGET', KEYS[1], 'state', 'token', 'renewals', 'ending'))
if state ~= 'running' then
  return ending
end
if ARGV[2] ~= token or (ARGV[3] ~= '' and ARGV[3] ~= (renewals or '0')) then
  return false
end

-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('HDEL', KEYS[1], 'millicores', 'memory_bytes')
redis.call('HSET', KEYS[1], 'state', 'ended', 'ending', ARGV[1])
if ARGV[4] then
  redis.call('XADD', KEYS[2], '*', 'op', ARGV[4], 'data', ARGV[5])
end
return ARGV[1]
