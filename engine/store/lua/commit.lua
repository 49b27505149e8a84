-- Commits one batch: all of it, or none.
--
-- KEYS: lease, head, log, quota, usage, staged, capacity, placed, the `settled` keys that move, then the view hashes
--   that change.
-- ARGV: the leader's token, the lease's term in ms, the stored format, the batch's ID, the ID of the batch before it,
--   the expected ID of the log's last event, the number of `settled` keys, and then sections,
--   each a list of values that end with the byte 255:
--     quota operations  (operation, cell, value)...
--     place operations  (operation, leaf, amounts)...
--     events            (ID, type, workload, data)...
--     head              (field, value)...
--     settled           a value for each of those keys
--     for each view     (field, value)... to set, then a section of fields to delete
--   A section that is only a number was too large to send. It is in that many pieces in the hash `staged`, under
--   '<batch ID>:<section>:<piece>'.
-- Returns {'ok'}, or {reason, detail} with nothing written: 'deposed', 'format', 'stale', 'quota' or 'place'.
--
-- Redis keeps the writes of a script that fails, so every check comes before the first write.
-- Lua's numbers are exact to 2^53 but print with 14 digits, so amounts are only ever formatted with '%.0f'.
local lease, head, log, quota_key, usage_key = unpack(KEYS, 1, 5)
local token, term_ms, format, batch_id, previous_batch_id, expected_tail = unpack(ARGV, 1, 6)
local staged, capacity_key, placed_key = unpack(KEYS, 6, 8)
local FIRST_SETTLED, FIRST_SECTION, CHUNK = 9, 8, 2000
local first_view = FIRST_SETTLED + tonumber(ARGV[7])

local function staged_pieces(argument)
  local names, text = {}, ARGV[argument]
  for piece = 1, #text < 10 and string.match(text, '^%d+$') and tonumber(text) or 0 do
    names[piece] = batch_id .. ':' .. (argument - FIRST_SECTION + 1) .. ':' .. piece
  end
  return names
end

local function split(text, values)
  local find, sub, count, from = string.find, string.sub, #values, 1
  while from <= #text do
    local to = find(text, '\255', from, true)
    count = count + 1
    values[count], from = sub(text, from, to - 1), to + 1
  end
  return values
end

local last_section = FIRST_SECTION - 1
local function next_section()
  last_section = last_section + 1
  local pieces, values = staged_pieces(last_section), {}
  for _, name in ipairs(pieces) do
    split(redis.call('HGET', staged, name), values)
  end
  return #pieces > 0 and values or split(ARGV[last_section], values)
end

local stored = redis.call('HMGET', head, 'commit', 'format')
if stored[1] == batch_id then
  return {'ok'} -- sent again because the reply was lost
end
if redis.call('GET', lease) ~= token then
  return {'deposed', ''}
end
if tonumber(stored[2] or format) > tonumber(format) then
  return {'format', stored[2]}
end
local last_event = redis.call('XREVRANGE', log, '+', '-', 'COUNT', 1)[1]
local tail = last_event and last_event[1] or '0-0'
if tail ~= expected_tail or (stored[1] or '') ~= previous_batch_id then
  return {'stale', tail}
end
for _, key in ipairs({quota_key, usage_key, unpack(KEYS, first_view)}) do
  redis.call('HLEN', key) -- fails now, not halfway, if the key has another type
end
for argument = FIRST_SECTION, #ARGV do
  for _, name in ipairs(staged_pieces(argument)) do
    if redis.call('HEXISTS', staged, name) == 0 then
      return {'stale', 'piece ' .. name .. ' is missing'}
    end
  end
end

-- The quota tree, as in state/quota.py. A cell's limits are 'subtree guaranteed borrowingLimit parent', '-' for none.
local cells = {}

local function set_limits(cell, limits)
  local subtree, guaranteed, borrowing_limit, parent = string.match(limits or '0 0 - -', '(%S+) (%S+) (%S+) (%S+)')
  cell.subtree, cell.guaranteed = tonumber(subtree), tonumber(guaranteed)
  cell.borrowing_limit = borrowing_limit ~= '-' and tonumber(borrowing_limit)
  cell.parent = parent ~= '-' and parent
end

local function cell_of(name)
  if not cells[name] then
    local used = tonumber(redis.call('HGET', usage_key, name) or 0)
    cells[name] = {used = used, stored = used}
    set_limits(cells[name], redis.call('HGET', quota_key, name))
  end
  return cells[name]
end

local function add(name, amount)
  while name and amount ~= 0 do
    local cell = cell_of(name)
    local before = cell.used
    cell.used = before + amount
    amount = math.max(cell.used, cell.guaranteed) - math.max(before, cell.guaranteed)
    name = cell.parent
  end
end

local function available(name)
  local cell = cell_of(name)
  if not cell.parent then
    return cell.subtree - cell.used
  end
  local from_parent = available(cell.parent)
  if cell.borrowing_limit then
    from_parent = math.min(from_parent, cell.subtree + cell.borrowing_limit - math.max(cell.used, cell.guaranteed))
  end
  return math.max(0, cell.guaranteed - cell.used) + from_parent
end

local operations = next_section()
for index = 1, #operations, 3 do
  local operation, name, value = unpack(operations, index, index + 2)
  local cell = cell_of(name)
  if operation == 'limits' then
    -- The cell takes what it uses out of its old parent and into its new one.
    add(cell.parent, -math.max(0, cell.used - cell.guaranteed))
    set_limits(cell, value ~= '' and value)
    cell.limits = value
    add(cell.parent, math.max(0, cell.used - cell.guaranteed))
  else
    local amount = tonumber(value)
    if cell.used + amount < 0 or (operation ~= 'add' and amount > available(name)) then
      return {'quota', operation .. ' ' .. value .. ' at ' .. name}
    end
    add(name, amount)
  end
end

-- Each leaf's room, as in state/nodes/domains.py. Amounts are a JSON object of whole numbers, by resource.
local rooms = {}

local function amounts_in(text)
  local amounts = {}
  for resource, amount in string.gmatch(text or '', '"([^"]+)":(-?%d+)') do
    amounts[resource] = tonumber(amount)
  end
  return amounts
end

operations = next_section()
if #operations > 0 then
  redis.call('HLEN', capacity_key)
  redis.call('HLEN', placed_key)
end
for index = 1, #operations, 3 do
  local operation, name, value = unpack(operations, index, index + 2)
  local room = rooms[name] or {}
  rooms[name] = room
  if operation == 'capacity' then
    room.new_capacity, room.capacity = value, nil
  else
    room.used = room.used or amounts_in(redis.call('HGET', placed_key, name))
    if operation == 'place' and not room.capacity then
      room.capacity = amounts_in(room.new_capacity or redis.call('HGET', capacity_key, name))
    end
    for resource, amount in pairs(amounts_in(value)) do
      local used = (room.used[resource] or 0) + amount
      if used < 0 or (operation == 'place' and amount > 0 and used > (room.capacity[resource] or 0)) then
        return {'place', operation .. ' ' .. value .. ' at ' .. name}
      end
      room.used[resource] = used
    end
  end
end

-- The first write is one that a full Redis allows, after which it allows the rest.
redis.call('PEXPIRE', lease, term_ms)

local events = next_section()
for index = 1, #events, 4 do
  local id, kind, workload, data = unpack(events, index, index + 3)
  if workload == '' then
    redis.call('XADD', log, id, 'type', kind, 'data', data)
  else
    redis.call('XADD', log, id, 'type', kind, 'workload', workload, 'data', data)
  end
  tail = id
end

for name, cell in pairs(cells) do
  if cell.limits == '' then
    redis.call('HDEL', quota_key, name)
  elseif cell.limits then
    redis.call('HSET', quota_key, name, cell.limits)
  end
  if cell.used == 0 and cell.stored ~= 0 then
    redis.call('HDEL', usage_key, name)
  elseif cell.used ~= cell.stored then
    redis.call('HSET', usage_key, name, string.format('%.0f', cell.used))
  end
end

local function set_or_delete(key, field, text)
  if text == '{}' then
    redis.call('HDEL', key, field)
  else
    redis.call('HSET', key, field, text)
  end
end

for name, room in pairs(rooms) do
  if room.new_capacity then
    set_or_delete(capacity_key, name, room.new_capacity)
  end
  if room.used then
    local members = {}
    for resource, amount in pairs(room.used) do
      if amount ~= 0 then
        members[#members + 1] = '"' .. resource .. '":' .. string.format('%.0f', amount)
      end
    end
    set_or_delete(placed_key, name, '{' .. table.concat(members, ',') .. '}')
  end
end

-- In chunks, because `unpack` fails at 8,000 values.
local function write_section(command, key)
  local values = next_section()
  for index = 1, #values, CHUNK do
    redis.call(command, key, unpack(values, index, math.min(index + CHUNK - 1, #values)))
  end
end

write_section('HSET', head)
redis.call('HSET', head, 'format', format, 'commit', batch_id, 'tail', tail)
for position, id in ipairs(next_section()) do
  redis.call('SET', KEYS[FIRST_SETTLED + position - 1], id)
end
for index = first_view, #KEYS do
  write_section('HSET', KEYS[index])
  write_section('HDEL', KEYS[index])
end
redis.call('UNLINK', staged) -- also what a former leader left
return {'ok'}
