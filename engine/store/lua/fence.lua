-- Starts each of the leader's scripts but commit.lua. Only the leader passes, and only if its last batch is the newest.
-- KEYS[1..2]: lease, head. ARGV[1..3]: the leader's token, the lease's term in ms, the ID of its last batch.
-- Returns {'deposed', ''} or {'stale', ''} with nothing written.
if (redis.call('HGET', KEYS[2], 'commit') or '') ~= ARGV[3] then
  return {'stale', ''}
end
if redis.call('GET', KEYS[1]) ~= ARGV[1] then
  return {'deposed', ''}
end
-- The first write is one that a full Redis allows, after which it allows the rest.
redis.call('PEXPIRE', KEYS[1], ARGV[2])
