-- One thread: a `head` hash, a `log` list, and perhaps a `state` hash and an `events` stream.
--
-- Eviction takes keys one at a time. The head says what else there must be, and a thread with a
-- part missing is absent (E2). Its remains go when a new thread takes its name.
--
-- A message is one line, `<id> <stamp> <at> <i or m> <seal> <body>`, and its seq is its position.
-- Under "+" and the first 20 digits of an add's ids, the head has their next 12 and the last seq.

local ADD, CONTENT = 20, 12
local NEVER = 'inf'

local function id_of(message)
  return message:sub(1, message:find(' ', 1, true) - 1)
end

local function is_instruction(message)
  return message:match('^%S+ %S+ %S+ (%a)') == 'i'
end

local function add_of(id)
  return '+' .. id:sub(1, ADD)
end

local function content_of(id)
  return id:sub(ADD + 1, ADD + CONTENT)
end

-- Always a table, which is `alive` if the thread is whole and unexpired.
local function open_thread(stem, now)
  local head = call('HMGET', stem .. ':head',
    'incarnation', 'revision', 'first', 'last', 'expires', 'stamp', 'largest', 'parts')
  local thread = {
    stem = stem, user = stem:sub(1, -DIGEST - 2), digest = stem:sub(-DIGEST),
    head = stem .. ':head', log = stem .. ':log', now = tonumber(now), alive = false,
    incarnation = head[1], revision = head[2], first = tonumber(head[3]), last = tonumber(head[4]),
    expires = head[5], stamp = head[6], largest = tonumber(head[7]), parts = head[8] or '',
  }
  if not head[1] or thread.now >= tonumber(head[5]) then
    return thread
  end
  for part in thread.parts:gmatch(':%a+') do
    if call('EXISTS', stem .. part) == 0 then
      return thread
    end
  end
  -- A thread that its user's index has lost would escape `erase`.
  thread.alive = call('LLEN', thread.log) == thread.last - thread.first + 1
    and call('HEXISTS', thread.user .. ':threads', thread.digest) == 1
  return thread
end

local function unlink_keys(stem)
  local keys = { stem .. ':head', stem .. ':log', stem .. ':state', stem .. ':events' }
  if call('EXISTS', unpack(keys)) > 0 then
    call('UNLINK', unpack(keys))
  end
end

local function drop_thread(thread)
  call('HDEL', thread.user .. ':threads', thread.digest)
  call('ZREM', shard_of(thread.user) .. 'litter', litter('t', thread.user, thread.digest))
  unlink_keys(thread.stem)
end

local function collect_at(thread, expires)
  if expires ~= NEVER then
    call('ZADD', shard_of(thread.user) .. 'litter', expires, litter('t', thread.user, thread.digest))
  end
end

local function create_thread(thread, name, expires, first)
  unlink_keys(thread.stem)
  thread.alive, thread.incarnation, thread.expires = true, new_incarnation(), expires
  thread.first, thread.last, thread.stamp, thread.largest, thread.parts = first, first - 1, '0', 1, ''
  call('HSET', thread.head, 'incarnation', thread.incarnation, 'revision', 0, 'first', first,
    'last', thread.last, 'expires', expires, 'stamp', 0, 'largest', 1)
  call('HSET', thread.user .. ':threads', thread.digest, name)
  collect_at(thread, expires)
end

-- Gives every key of the thread the same life. The caller stores `thread.expires`.
local function set_life(thread, expires)
  if expires == NEVER then
    if thread.expires ~= NEVER then
      for part in (':head:log' .. thread.parts):gmatch(':%a+') do
        call('PERSIST', thread.stem .. part)
      end
    end
  else
    local seconds = math.max(0, math.ceil(tonumber(expires) - thread.now)) + GRACE_SECONDS
    call('EXPIRE', thread.head, seconds)
    call('EXPIRE', thread.log, seconds)
    for part in thread.parts:gmatch(':%a+') do
      call('EXPIRE', thread.stem .. part, seconds)
    end
    -- `collect` puts off its own visit to a thread that lives longer, so a renewal need not.
    if tonumber(expires) < tonumber(thread.expires) then
      collect_at(thread, expires)
    end
  end
  thread.expires = expires
end

local function renew_thread(thread, expires, renew)
  if renew == '1' and expires ~= thread.expires then
    set_life(thread, expires)
    call('HSET', thread.head, 'expires', expires)
  end
end

-- Ends every write. Further arguments are names and values for the head.
local function save_thread(thread, stamp, expires, renew, ...)
  set_life(thread, renew == '1' and expires or thread.expires)
  call('HSET', thread.head, 'expires', thread.expires, 'stamp', later(thread.stamp, stamp), ...)
end

-- For the summary, the instruction and the frame, which readers cache. "" removes one.
local function set_in_head(thread, name, value)
  if (call('HGET', thread.head, name) or '') ~= value then
    if value == '' then
      call('HDEL', thread.head, name)
    else
      call('HSET', thread.head, name, value)
    end
    call('HINCRBY', thread.head, 'revision', 1)
  end
end

local function message_at(thread, seq)
  return seq >= thread.first and seq <= thread.last and call('LINDEX', thread.log, seq - thread.last - 1)
end

-- Notes where a message now stands.
local function place_message(thread, message, seq)
  call('HSET', thread.head, add_of(message), content_of(message) .. ' ' .. seq)
  if is_instruction(message) then
    set_in_head(thread, 'instruction', seq .. ' ' .. message)
  end
end

-- The caller stores `thread.last` and `thread.largest`.
local function push_message(thread, message)
  call('RPUSH', thread.log, message)
  thread.last, thread.largest = thread.last + 1, math.max(thread.largest, #message)
  place_message(thread, message, thread.last)
end
