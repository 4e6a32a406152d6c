-- Helpers: the queue, the cooldown, the list of withdrawn ones, the holder's note (see history.lua).
-- Arguments: 0, or for how many ms releases should be published. They are while the queue's key
-- exists, even empty, so that a lock that nobody watches costs nothing more to release. Then 1 to
-- count the slots above 0 that are held.
-- Returns the fields of enum key_field and a text. That has the cooldown's value, the list, and
-- "SLOTS HELD_MS TOKEN", each followed by a NUL, and then the first 512 bytes of the value.
local FREE, HELD, OTHER_TYPE, SHARED = 1, 2, 3, 4

local function text(key)
    local value = redis.pcall('get', key)
    return type(value) == 'string' and value:sub(1, 512):match('^%Z*') or ''
end

-- Nothing says how many slots a name has, so it looks at all that there can be.
local function count_slots(key)
    local slots, count = {}, 0
    for slot = 1, 1023 do
        slots[slot] = key .. ':redlock-slot' .. string.format('%d', slot)
    end
    local asked, may = pcall(redis.acl_check_cmd, 'mget', slots[1])
    for _, value in ipairs((may or not asked) and redis.pcall('mget', unpack(slots)) or {}) do
        count = count + (value and 1 or 0)
    end
    return count
end

local function holder(key, value)
    local lifetime, held, token, id = text(key):match('^(%d+) (%d+) (%d+) (.*)')
    if value == '' or id ~= value:sub(1, 40) then
        return '-1 0'
    end
    return string.format('%.0f %s', held + lifetime - redis.call('pttl', key), token)
end

local function inspect(k, a)
    local key, queue = KEYS[k + 1], KEYS[k + 2]
    local value, left = redis.pcall('get', key), redis.call('pttl', key)
    local state, readers = type(value) == 'table' and OTHER_TYPE or value and HELD or FREE, 0
    if state == OTHER_TYPE and not value.err:find('WRONGTYPE') then
        return value
    end
    -- A user who may not run ZSCORE still learns that the name is taken.
    if state == OTHER_TYPE and tonumber(redis.pcall('zscore', key, ':redlock-shared') or '') then
        local time = redis.call('time')
        local now = time[1] * 1000 + math.floor(time[2] / 1000)
        state, readers = SHARED, redis.call('zcount', key, string.format('%.0f', now), '+inf')
        value = redis.call('zrevrange', key, 0, 0)[1]
    end
    local ids, cooldown = redis.pcall('get', queue), redis.pcall('pttl', KEYS[k + 3])
    if ARGV[a + 1] ~= '0' and (ids or '') == '' then
        redis.pcall('set', queue, '', 'PX', ARGV[a + 1])
    end
    value = type(value) == 'string' and value:sub(1, 512) or ''
    local slots = ARGV[a + 2] == '1' and count_slots(key) or 0
    return {
        state, left, readers, type(ids) == 'string' and math.floor(#ids / 16) or 0,
        type(cooldown) == 'number' and cooldown or 0,
        text(KEYS[k + 3]) .. '\0' .. text(KEYS[k + 4]) .. '\0'
            .. slots .. ' ' .. holder(KEYS[k + 5], value) .. '\0' .. value,
    }
end
