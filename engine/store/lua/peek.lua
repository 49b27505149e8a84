-- Reads fields of a hash together with the ID of the last event, so that the reader knows which state they show.
-- KEYS: head, the hash. ARGV: the fields. Returns {the ID, the values}.
-- A script, because a full Redis refuses MULTI.
return {redis.call('HGET', KEYS[1], 'tail') or '0-0', redis.call('HMGET', KEYS[2], unpack(ARGV))}
