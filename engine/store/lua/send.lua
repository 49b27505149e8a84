#!lua flags=allow-oom
-- Appends commands to an inbox although Redis is full.
-- KEYS: the inbox. ARGV: (op, data)... Returns their IDs.
local ids = {}
for index = 1, #ARGV, 2 do
  ids[#ids + 1] = redis.call('XADD', KEYS[1], '*', 'op', ARGV[index], 'data', ARGV[index + 1])
end
return ids
