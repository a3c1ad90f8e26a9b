-- The lines of a log. An id starts with 20 digits that name its add and 12 that digest the add's
-- content. Under "+" and the first 20, the head has the next 12 and the seq of the add's last message.

local ADD, CONTENT = 20, 12

local function is_instruction(message)
  local at = 0
  for _ = 1, 3 do
    at = message:find(' ', at + 1, true)
  end
  return message:sub(at + 1, at + 1) == 'i'
end

local function add_of(id)
  return '+' .. id:sub(1, ADD)
end

local function content_of(id)
  return id:sub(ADD + 1, ADD + CONTENT)
end

-- Takes the oldest messages off a log that has outgrown its bound.
local function trim(stem, first, excess, summarised)
  local head, kept = stem .. ':head', first + excess
  for offset, message in ipairs(call('LPOP', stem .. ':log', excess)) do
    local seq, add = first + offset - 1, add_of(message)
    if tonumber(call('HGET', head, add):sub(CONTENT + 2)) == seq then
      call('HDEL', head, add)
    end
    if is_instruction(message) then
      call('HSET', head, 'trimmed_instruction', seq .. ' ' .. message)
    end
  end
  if summarised == '1' then
    local covered = tonumber(call('HGET', head, 'summary_seq')) or 0
    local lost = kept - math.max(first, covered + 1)
    if lost > 0 then
      call('INCRBY', shard_of(user_of(stem)) .. 'dropped', lost)
    end
  end
  call('HSET', head, 'first', kept)
end
