-- `CommitRecords`.

local function put_record(user, id, value, vector)
  call('HSET', user .. ':records', id, value)
  if vector == '' then
    call('HDEL', user .. ':vectors', id)
  else
    call('HSET', user .. ':vectors', id, vector)
  end
  note_change(user, id)
end

-- The counts say how many of each follow: the ids of `unless_tombstoned`, tombstones, drops, and
-- puts (id, JSON, vector). The rest are jobs (id, text).
local function commit(expected, version, timestamp, deleted_at, keep_until, newest_put,
                      guards, tombstones, drops, puts)
  local user = KEYS[1]
  if (call('HGET', user .. ':user', 'version') or '') ~= expected then
    return 0
  end
  local first_guard = 11
  local first_tombstone = first_guard + tonumber(guards)
  local first_drop = first_tombstone + tonumber(tombstones)
  local first_put = first_drop + tonumber(drops)
  local first_job = first_put + 3 * tonumber(puts)

  local fence = puts ~= '0' and inherited_fence(user) or '0'
  if tonumber(timestamp) <= tonumber(fence) then
    return 'fenced ' .. fence
  end
  local overtaken = false
  for i = first_guard, first_tombstone - 1 do
    overtaken = overtaken or is_stopped(user, ARGV[i], timestamp)
  end

  if first_put > first_tombstone then
    call('HDEL', user .. ':user', 'version') -- A full server must still forget.
  end
  call('HSET', user .. ':user', 'version', version)
  for i = first_tombstone, first_drop - 1 do
    local name = 'i' .. ARGV[i]
    tombstone(user, name, later(deleted_at, call('HGET', user .. ':tombstones', name)), keep_until)
  end
  for i = first_drop, first_put - 1 do
    if call('HDEL', user .. ':records', ARGV[i]) == 1 then
      call('HDEL', user .. ':vectors', ARGV[i])
      note_change(user, ARGV[i])
      call('ZADD', shard_of(user) .. 'litter', 'GT', keep_until, litter('d', user, ARGV[i]))
    end
  end
  for i = first_put, first_job - 1, 3 do
    if not ((overtaken and i == first_put) or has_tombstone(user, ARGV[i])) then
      put_record(user, ARGV[i], ARGV[i + 1], ARGV[i + 2])
    end
  end
  list_user(user, newest_put)
  for i = first_job, #ARGV, 2 do
    queue_job(user, ARGV[i], ARGV[i + 1])
  end
  return 1
end
