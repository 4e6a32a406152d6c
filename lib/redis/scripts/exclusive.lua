-- An exclusive lock is a string that holds its owner's value. Each function's first argument is
-- that value, and the second a ttl in ms where it needs one.
local n = tonumber(ARGV[1])

-- As GET, but returns true for a key that is not a string.
local function get(key)
    local value = redis.pcall('get', key)
    if type(value) ~= 'table' then
        return value
    end
    return value.err:find('WRONGTYPE') ~= nil or redis.call('get', key)
end

-- SET NX PX on every key or on none. It looks first, since on some servers NX overwrites a key of
-- another type. Returns OK, or nil if one exists.
local function set(k, a)
    for i = k + 1, k + n do
        if get(KEYS[i]) then
            return false
        end
    end
    for i = k + 1, k + n do
        redis.call('set', KEYS[i], ARGV[a + 1], 'NX', 'PX', ARGV[a + 2])
    end
    return {ok = 'OK'}
end

-- Makes our hold on each key last at least the ttl. If the third argument is 1, it sets a key that
-- is missing. Helpers: the break markers.
-- Returns 1 if every key has our hold, -1 if break.lua deleted one, else nil.
local function extend(k, a)
    local value, ttl, result = ARGV[a + 1], ARGV[a + 2], 1
    for i = k + 1, k + n do
        local key = KEYS[i]
        local found = get(key)
        if found ~= value and redis.pcall('get', KEYS[i + n]) == '' then
            return -1
        elseif not found and ARGV[a + 3] == '1' then
            -- A full node lets a script write only once it has begun with a write that frees memory.
            redis.call('del', key)
            redis.call('set', key, value, 'PX', ttl)
        elseif found ~= value then
            result = false
        elseif redis.REDIS_VERSION_NUM then
            -- GT, which saves a call, came with that in 7.0. To it, a key that someone has stripped
            -- of its expiry lasts long enough.
            if redis.call('pexpire', key, ttl, 'GT') == 0 then
                redis.call('pexpire', key, ttl, 'NX')
            end
        elseif redis.call('pttl', key) < tonumber(ttl) then
            redis.call('pexpire', key, ttl)
        end
    end
    return result
end

-- Returns the milliseconds that all our holds have left; or -1 if another has one of the keys; or
-- else nil if one is gone.
local function time_left(k, a)
    local shortest = math.huge
    for i = k + 1, k + n do
        local found = get(KEYS[i])
        if found and found ~= ARGV[a + 1] then
            return -1
        end
        shortest = shortest and found and math.min(shortest, redis.call('pttl', KEYS[i]))
    end
    return shortest
end

-- Removes our hold from each key.
-- Returns 1 if there was one, else the start of what was in its way, or 0 if that has gone.
local function undo(k, a)
    local result = 0
    for i = k + 1, k + n do
        local found = get(KEYS[i])
        if found == ARGV[a + 1] then
            result = redis.call('del', KEYS[i])
        elseif found and result == 0 then
            result = tostring(found):sub(1, 64)
        end
    end
    return result
end
