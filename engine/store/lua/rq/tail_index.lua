-- The index of what attempts have left in Redis. An entry is '<workload> <key of a tail or a result>'.
-- KEYS: all entries, in the order of their names; tails' entries by size; tails' entries by last write; the totals
local by_name, by_size, by_age, totals = unpack(KEYS, 1, 4)

local function key_of(entry)
  return string.match(entry, ' (.*)')
end

local function add_bytes(bytes)
  return redis.call('HINCRBY', totals, 'bytes', string.format('%d', bytes))
end

local function size_of(entry)
  return tonumber(redis.call('ZSCORE', by_size, entry) or 0)
end

local function free(entry)
  local size = size_of(entry)
  redis.call('DEL', key_of(entry)) -- First, because Redis at maxmemory checks only a script's first write.
  for _, index in ipairs({by_name, by_size, by_age}) do
    redis.call('ZREM', index, entry)
  end
  add_bytes(0 - size)
end
