-- Every script starts with this file. Four rules hold in all of them.
--
-- KEYS[1] is a stem, never a key: that of a shard, a user or a thread. Keys are made from it, so
-- they share its hash tag. While a cluster moves a slot, it turns away any call that names a
-- missing key, so no script ever sees a user whose keys are half on another node.
--
-- Redis applies its memory limit only until a script's first write, and never rolls one back. So a
-- script that adds data starts with a command that the limit refuses, and one that reads or deletes
-- starts with a command that it does not.
--
-- Time is the caller's. Redis's own clock only makes names and collects garbage.
--
-- Lua prints 14 digits and a timestamp has 16, so timestamps and times are kept as text.

local call = redis.call

local DIGEST = 32 -- hex digits
local GRACE_SECONDS = 300 -- how long Redis keeps what has expired by the caller's clock
local CHUNK = 200 -- values in one command: `unpack` has a limit, and so should a reply
local PAGE_BYTES = 4 * 1024 * 1024 -- past this a reader comes back for more, so no call runs long

local function shard_of(user)
  return user:sub(1, -DIGEST - 1)
end

local function user_of(thread)
  return thread:sub(1, -DIGEST - 2)
end

local function later(timestamp, other)
  return (other and tonumber(other) > tonumber(timestamp)) and other or timestamp
end

-- The server's time in microseconds: no two scripts on one user run in the same one.
local function new_incarnation()
  local time = call('TIME')
  return string.format('%s%06d', time[1], tonumber(time[2]))
end

-- The `litter` set says when `collect` should look at something. This is its name there.
local function litter(kind, user, name)
  return kind .. user:sub(-DIGEST) .. name
end
