-- `Threads.append`. After the named arguments come the messages. If there is more, the scope and the
-- number of episodes follow, then each episode as four values (id, its JSON before and after the
-- seq, vector), then each job as two.

local FIRST_MESSAGE = 4

local function trim(thread, max_messages, summarised)
  local excess = thread.last - thread.first + 1 - max_messages
  if excess <= 0 then
    return
  end
  local kept = thread.first + excess
  for offset, message in ipairs(call('LPOP', thread.log, excess)) do
    local seq, add = thread.first + offset - 1, add_of(message)
    if tonumber(call('HGET', thread.head, add):match('%d+$')) == seq then
      call('HDEL', thread.head, add)
    end
    if is_instruction(message) then
      call('HSET', thread.head, 'trimmed_instruction', seq .. ' ' .. message)
    end
  end
  if summarised == '1' then
    local covered = tonumber(call('HGET', thread.head, 'summary_seq')) or 0
    local lost = kept - math.max(thread.first, covered + 1)
    if lost > 0 then
      call('INCRBY', shard_of(thread.user) .. 'dropped', lost)
    end
  end
  thread.first = kept
end

local function store_episodes_and_jobs(user, at, seqs, stamp)
  local first_job = at + 2 + 4 * tonumber(ARGV[at + 1])
  local stored = false
  for i = at + 2, first_job - 1, 4 do
    local id, seq = ARGV[i], seqs[ARGV[i]:sub(2)]
    if seq and not is_buried(user, id) and call('HEXISTS', user .. ':records', id) == 0 then
      put_record(user, id, ARGV[i + 1] .. seq .. ARGV[i + 2], ARGV[i + 3])
      stored = true
    end
  end
  if stored then
    list_user(user, ARGV[at], stamp)
  end
  for i = first_job, #ARGV, 2 do
    queue_job(user, ARGV[i], ARGV[i + 1])
  end
end

local function append(numbers, name, frame)
  local now, expires, renew, stamp, max_messages, summarised, first_seq, count =
    numbers:match('^(%S+) (%S+) (%S+) (%S+) (%S+) (%S+) (%S+) (%S+)$')
  local thread, rest = open_thread(KEYS[1], now), FIRST_MESSAGE + tonumber(count)
  local had_deletions = call('EXISTS', thread.user .. ':tombstones') == 1
  local fence = had_deletions and fence_of(thread)
  if fence and fence ~= '0' and tonumber(stamp) <= tonumber(fence) then
    return 'fenced ' .. fence
  end

  local fresh = {}
  for i = FIRST_MESSAGE, rest - 1 do
    if not (had_deletions and is_buried(thread.user, id_of(ARGV[i]))) then
      fresh[#fresh + 1] = ARGV[i]
    end
  end
  if thread.alive then
    local held = rest > FIRST_MESSAGE and call('HGET', thread.head, add_of(ARGV[FIRST_MESSAGE]))
    if held or #fresh == 0 then
      local where = (held and held:match('%d+$') or thread.last) .. ' ' .. thread.incarnation
      if held and held:sub(1, CONTENT) ~= content_of(ARGV[FIRST_MESSAGE]) then
        return 'conflict ' .. where
      end
      renew_thread(thread, expires, renew)
      return 'duplicate ' .. where
    end
  elseif #fresh == 0 then
    return 'duplicate 0 '
  else
    create_thread(thread, name, expires, tonumber(first_seq))
  end

  local seqs = {}
  for _, message in ipairs(fresh) do
    push_message(thread, message)
    seqs[id_of(message)] = thread.last
  end
  if frame ~= '' then
    set_in_head(thread, 'frame', frame:sub(2))
  end
  trim(thread, tonumber(max_messages), summarised)
  save_thread(thread, stamp, expires, renew,
    'first', thread.first, 'last', thread.last, 'largest', thread.largest)
  if #ARGV >= rest then
    store_episodes_and_jobs(thread.user, rest, seqs, stamp)
  end
  return 'stored ' .. thread.last .. ' ' .. thread.incarnation
end
