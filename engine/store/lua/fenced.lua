-- Runs one command for the leader, such as storing a chunk of a snapshot or trimming a stream.
-- KEYS: those of the fence, then the command's key. ARGV: those of the fence, the command, its arguments after the key.
-- Returns {'ok', the command's reply}, or the fence's refusal.
-- include fence
return {'ok', redis.call(ARGV[4], KEYS[3], unpack(ARGV, 5))}
