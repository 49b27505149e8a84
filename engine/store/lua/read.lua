-- Reads the next commands of each inbox. Whatever was put there, the reply stays small.
-- KEYS: those of the fence, then the inboxes.
-- ARGV: those of the fence; for each inbox, the most entries and bytes to read; the largest command; the cursors.
-- Returns {'ok', TIME, then for each inbox {ID, op, data, ...} and its last ID}, or the fence's refusal.
--   Data that is too large is replaced by its size, and other fields are left out.
-- include fence
local max_entries, max_bytes, max_command_bytes = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local LAST_ID, MAX_OP_BYTES = '18446744073709551615-18446744073709551615', 100
local STEP = 8 -- entries copied at a time: each may be huge

local function read(inbox, cursor)
  local page, length, bytes = {}, 0, 0
  while length < 3 * max_entries and bytes < max_bytes and cursor ~= LAST_ID do
    local wanted = math.min(STEP, max_entries - length / 3)
    local entries = redis.call('XRANGE', inbox, '(' .. cursor, '+', 'COUNT', string.format('%d', wanted))
    for position = 1, #entries do
      local entry = entries[position]
      local fields, op, data = entry[2], '', ''
      for index = 1, #fields, 2 do
        if fields[index] == 'data' then
          data = fields[index + 1]
        elseif fields[index] == 'op' then
          op = fields[index + 1]
        end
      end
      if #op > MAX_OP_BYTES then
        op = string.sub(op, 1, MAX_OP_BYTES)
      end
      cursor, bytes = entry[1], bytes + #data
      page[length + 1], page[length + 2], page[length + 3] = cursor, op, #data > max_command_bytes and #data or data
      length = length + 3
    end
    if #entries < wanted then
      return page, cursor
    end
  end
  return page, #page == 0 and cursor or redis.call('XREVRANGE', inbox, '+', '-', 'COUNT', 1)[1][1]
end

local reply = {'ok', redis.call('TIME')}
for index = 3, #KEYS do
  reply[2 * index - 3], reply[2 * index - 2] = read(KEYS[index], ARGV[index + 4])
end
return reply
