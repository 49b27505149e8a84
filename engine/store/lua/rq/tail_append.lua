-- Appends to an attempt's tail, and then brings all tails within their budget: the largest are halved, and once all are
-- short, the oldest go. A Redis at maxmemory refuses it.
-- KEYS: the index, then the tail
-- ARGV: its entry, its time to live in s, the budget in bytes, the lowest ID to keep, then (end offset, bytes)...
-- include rq/tail_index
local SHORT_BYTES, MOST_STEPS = 32 * 1024, 1000
-- Redis's own memory, beyond the bytes that were printed.
local BYTES_PER_TAIL, BYTES_PER_CHUNK = 5500, 32

local function offset_of(chunk)
  return tonumber(string.match(chunk[1], '%d+'))
end

local function last_offset(key)
  local last = redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1]
  return last and offset_of(last) or 0
end

local function measure(entry)
  local key = key_of(entry)
  local first = redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]
  if not first then
    return free(entry)
  end
  local printed = last_offset(key) - offset_of(first) + #first[2][2]
  local size = printed + BYTES_PER_TAIL + BYTES_PER_CHUNK * redis.call('XLEN', key)
  add_bytes(size - size_of(entry))
  redis.call('ZADD', by_size, string.format('%d', size), entry)
end

local tail, entry, ttl_s, budget, lowest_id = KEYS[5], unpack(ARGV, 1, 4)
local stored = last_offset(tail)
for index = 5, #ARGV, 2 do
  if tonumber(ARGV[index]) > stored then -- Or it has been sent before.
    redis.call('XADD', tail, ARGV[index] .. '-0', 'data', ARGV[index + 1])
  end
end
redis.call('EXPIRE', tail, ttl_s)
redis.call('XTRIM', tail, 'MINID', lowest_id)
redis.call('ZADD', by_name, 0, entry)
redis.call('ZADD', by_age, redis.call('HINCRBY', totals, 'writes', 1), entry)
measure(entry)

for _ = 1, MOST_STEPS do
  local largest = redis.call('ZREVRANGE', by_size, 0, 0)[1]
  if not largest or add_bytes(0) <= tonumber(budget) then
    break
  elseif size_of(largest) > SHORT_BYTES then
    local key = key_of(largest)
    redis.call('XTRIM', key, 'MAXLEN', string.format('%d', math.floor(redis.call('XLEN', key) / 2)))
    measure(largest)
  else
    free(redis.call('ZRANGE', by_age, 0, 0)[1])
  end
end
