-- Locks, as `<until> <token>` by name in one hash for each user, and store-wide settings. Neither has
-- a TTL: an idempotency guard that eviction could take would guard nothing.

local function holder_of(name)
  return (call('HGET', KEYS[1] .. ':locks', name) or ''):match('^(%S+) (.*)$')
end

local function acquire(name, token, now, expires)
  local held_until, holder = holder_of(name)
  if holder and holder ~= token and tonumber(now) < tonumber(held_until) then
    return 0
  end
  call('HSET', KEYS[1] .. ':locks', name, expires .. ' ' .. token)
  call('ZADD', shard_of(KEYS[1]) .. 'litter', expires, litter('l', KEYS[1], name))
  return 1
end

local function release(name, token)
  local _, holder = holder_of(name)
  if holder == token then
    call('HDEL', KEYS[1] .. ':locks', name)
    call('ZREM', shard_of(KEYS[1]) .. 'litter', litter('l', KEYS[1], name))
  end
  return 1
end

local function setting(name, value, replace)
  local key = KEYS[1] .. 'settings'
  if value and (replace == '1' or call('HEXISTS', key, name) == 0) then
    call('HSET', key, name, value)
  end
  return call('HGET', key, name) or ''
end
