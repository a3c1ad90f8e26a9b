-- The answer cache. All of a user's answers are in one hash, so that eviction cannot take an index
-- and leave answers that `erase` would then miss. Under "b" and a bucket's name it has a line
-- `<expires> <id>` for each answer, and under "a", the name and the id, the answer.

local function listed(user, bucket)
  local found = {}
  for expires, id in (call('HGET', user .. ':answers', 'b' .. bucket) or ''):gmatch('(%S+) ([^\n]*)\n') do
    found[#found + 1] = { expires = expires, id = id, field = 'a' .. bucket .. ' ' .. id }
  end
  return found
end

-- Keeps at most `most` of the answers `held`, those that expire last.
local function prune_bucket(user, bucket, held, most, now)
  local key, lines, soonest = user .. ':answers', {}, nil
  table.sort(held, function(a, b) return tonumber(a.expires) > tonumber(b.expires) end)
  for i, answer in ipairs(held) do
    if i <= most and tonumber(now) < tonumber(answer.expires) then
      lines[i], soonest = answer.expires .. ' ' .. answer.id .. '\n', answer.expires
    else
      call('HDEL', key, answer.field)
    end
  end
  if soonest then
    call('HSET', key, 'b' .. bucket, table.concat(lines))
    call('ZADD', shard_of(user) .. 'litter', soonest, litter('a', user, bucket))
  else
    call('HDEL', key, 'b' .. bucket)
  end
end

local function answers(bucket, now)
  local found = {}
  for _, answer in ipairs(listed(KEYS[1], bucket)) do
    if tonumber(now) < tonumber(answer.expires) then
      found[#found + 1] = call('HGET', KEYS[1] .. ':answers', answer.field)
    end
  end
  return found
end

local function put_answer(bucket, id, expires, most, now, seconds, value)
  local key, field = KEYS[1] .. ':answers', 'a' .. bucket .. ' ' .. id
  local held = { { expires = expires, id = id, field = field } }
  for _, answer in ipairs(listed(KEYS[1], bucket)) do
    held[#held + 1] = answer.id ~= id and answer or nil
  end
  call('HSET', key, field, value)
  prune_bucket(KEYS[1], bucket, held, tonumber(most), now)
  call('EXPIRE', key, math.max(call('TTL', key), tonumber(seconds) + GRACE_SECONDS))
  return 1
end

local function drop_answers()
  return call('UNLINK', KEYS[1] .. ':answers')
end
