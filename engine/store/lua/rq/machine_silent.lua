-- Marks a machine as lost, or forgets it, unless its worker has been heard since the caller looked.
-- KEYS: the machine, the names of all machines
-- ARGV: its name; the count of renewals that the caller saw; 'lose' or 'forget'
-- Returns 1 if it did.
if redis.call('HGET', KEYS[1], 'renewals') ~= ARGV[2] then
  return 0
end

-- First, because Redis at maxmemory checks only a script's first write, and always allows this one.
redis.call('HDEL', KEYS[1], 'state')
if ARGV[3] == 'lose' then
  redis.call('HSET', KEYS[1], 'state', 'Lost')
else
  redis.call('DEL', KEYS[1])
  redis.call('SREM', KEYS[2], ARGV[1])
end
return 1
