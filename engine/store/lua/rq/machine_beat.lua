-- Renews a worker's hold on its machine's name, and records what the machine has.
-- KEYS: the machine, the names of all machines
-- ARGV: its name; the worker's token; the token of a dead worker to take over from, or ''; then fields and values
-- Returns 1, or 0 if another worker has the name.
local token = redis.call('HGET', KEYS[1], 'token')
if token and token ~= ARGV[2] and token ~= ARGV[3] then
  return 0
end

-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('HDEL', KEYS[1], 'token')
redis.call('HINCRBY', KEYS[1], 'renewals', 1)
redis.call('HSET', KEYS[1], 'token', ARGV[2], unpack(ARGV, 4))
redis.call('SADD', KEYS[2], ARGV[1])
return 1
