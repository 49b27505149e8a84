-- Starts an inbox afresh once its entry with the greatest possible ID has been read, as no other can follow that one.
-- KEYS: those of the fence, the inbox, its `settled` key.
-- ARGV: those of the fence, the inbox's name, a cursor just before the present.
-- Returns {'ok'}, or the fence's refusal.
-- include fence
local inbox, settled, name, cursor = KEYS[3], KEYS[4], ARGV[4], ARGV[5]
-- If this is a repeat after a lost reply, the inbox is open already and may hold new commands.
if redis.call('HGET', KEYS[2], name) == '18446744073709551615-18446744073709551615' then
  redis.call('UNLINK', inbox)
  redis.call('HSET', KEYS[2], name, cursor)
  redis.call('SET', settled, cursor)
end
return {'ok'}
