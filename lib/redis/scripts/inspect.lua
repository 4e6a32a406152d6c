-- Helpers: the queue, the cooldown's record.
-- Argument: 0, or for how many ms releases should be published. They are while the queue's key
-- exists, even empty, so that a lock that nobody watches costs nothing more to release.
-- Returns the fields of enum key_field, and the first 512 bytes of the value.
local FREE, HELD, OTHER_TYPE, SHARED = 1, 2, 3, 4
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
    return {
        state, left, readers, type(ids) == 'string' and math.floor(#ids / 16) or 0,
        type(cooldown) == 'number' and cooldown or 0,
        type(value) == 'string' and value:sub(1, 512) or '',
    }
end
