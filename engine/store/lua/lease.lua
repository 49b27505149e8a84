-- Takes, renews or gives up a lease.
-- KEYS: the lease. ARGV: the caller's token; the term in ms, or 0 to give it up; 'held' to leave a free one free.
-- Returns 1 if the caller now holds it, else 0.
local lease, token, term_ms = KEYS[1], ARGV[1], ARGV[2]

local holder = redis.call('GET', lease)
if (holder or ARGV[3]) and holder ~= token then
  -- Redis expires keys by its clock. After that steps back, a dead holder's lease would last as much longer.
  if term_ms ~= '0' and redis.call('PTTL', lease) > tonumber(term_ms) then
    redis.call('PEXPIRE', lease, term_ms)
  end
  return 0
end
-- A full Redis refuses SET, unless the script has already written.
redis.call('DEL', lease)
if term_ms == '0' then
  return 0
end
redis.call('SET', lease, token, 'PX', term_ms)
return 1
