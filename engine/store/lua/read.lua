-- Reads the next commands of each inbox. Whatever was put there, the reply stays small.
-- KEYS: those of the fence, the two shared inboxes, then the users' own.
-- ARGV: those of the fence; the most entries and bytes to read from each shared inbox, and from the users' together;
--   the largest command; the cursors.
-- Returns {'ok', TIME, the version of the logins, pages}, or the fence's refusal. Each inbox with unread entries has a
--   page: {its position among the inboxes, its last ID, {ID, op, data, ...}}. Data that is too large is replaced by
--   its size, and other fields are left out.
-- include fence
local max_entries, max_bytes, max_command_bytes = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local LAST_ID, MAX_OP_BYTES, FIRST_USER = '18446744073709551615-18446744073709551615', 100, 5
local STEP = 8 -- entries copied at a time: each may be huge

local function after(inbox, cursor, count)
  return cursor == LAST_ID and {} or redis.call('XRANGE', inbox, '(' .. cursor, '+', 'COUNT', string.format('%d', count))
end

local function last_id(inbox)
  return redis.call('XREVRANGE', inbox, '+', '-', 'COUNT', 1)[1][1]
end

-- Returns the entries, the inbox's last ID and the bytes that were read.
local function read(inbox, cursor, entries_left, bytes_left)
  local page, length, bytes = {}, 0, 0
  while entries_left > 0 and bytes < bytes_left do
    local wanted = math.min(STEP, entries_left)
    local entries = after(inbox, cursor, wanted)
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
      return page, cursor, bytes
    end
    entries_left = entries_left - wanted
  end
  return page, last_id(inbox), bytes
end

local pages, users = {}, {}
for index = 3, #KEYS do
  if index < FIRST_USER then
    local page, last = read(KEYS[index], ARGV[index + 4], max_entries, max_bytes)
    pages[#pages + 1] = #page > 0 and {index - 3, last, page} or nil
  elseif #after(KEYS[index], ARGV[index + 4], 1) > 0 then
    users[#users + 1] = index
  end
end

-- The users share the limits. What one leaves goes to those after it.
local entries_left, bytes_left = max_entries, max_bytes
for position, index in ipairs(users) do
  local share = math.ceil(entries_left / (#users - position + 1))
  local page, last, bytes = read(KEYS[index], ARGV[index + 4], share, bytes_left)
  entries_left, bytes_left = entries_left - #page / 3, bytes_left - bytes
  pages[#pages + 1] = {index - 3, last, page}
end
return {'ok', redis.call('TIME'), redis.call('HGET', KEYS[2], 'logins') or '', pages}
