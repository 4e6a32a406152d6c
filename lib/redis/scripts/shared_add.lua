-- A shared lock is a sorted set of its readers' values, each scored with its own deadline in
-- milliseconds on this node's clock. The set expires with the last of them. The member MARK, scored
-- -1, tells it from a set of someone's data.
-- Each function's first argument is the value, and the second a ttl in ms where it needs one.
local n, MARK, time = tonumber(ARGV[1]), ':redlock-shared', redis.call('time')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Another kind of key is a "no". Any other error, such as an ACL's, is raised.
local function is_shared(key)
    local mark = redis.pcall('zscore', key, MARK)
    if type(mark) == 'table' then
        return not mark.err:find('WRONGTYPE') and redis.call('zscore', key, MARK)
    end
    return mark
end

-- Returns the milliseconds that a reader of a shared lock has left, or false.
local function left_of(key, value)
    local deadline = tonumber(redis.call('zscore', key, value))
    return deadline and deadline >= now and math.floor(deadline - now)
end

-- Makes the reader last at least the ttl, in a set whose PTTL is `left`. A write that frees memory
-- comes first: a full node insists on that, and a user who may not run PEXPIRE so fails before there
-- is a set without an expiry.
local may_expire
local function prolong(key, value, ttl, left)
    if left ~= -2 and (left_of(key, value) or 0) >= tonumber(ttl) then
        return
    elseif left ~= -2 then
        redis.call('zremrangebyscore', key, 0, string.format('%.0f', now - 1))
    end
    if left < tonumber(ttl) and not (left == -2 and may_expire) then
        may_expire = redis.call('pexpire', key, ttl)
    end
    redis.call('zadd', key, '-1', MARK, string.format('%.0f', now + ttl), value)
    if left == -2 then
        redis.call('pexpire', key, ttl)
    end
end

-- Adds a reader to every key or to none. Helpers: the bars, which it passes if the third argument
-- is 1. Returns OK, or nil if it is kept out.
local function set(k, a, batch)
    local left = {}
    for i = 1, n do
        local key, bar = KEYS[k + i], k + i + n
        left[i] = redis.call('pttl', key)
        local is_barred = ARGV[a + 3] == '0'
            and type(batch and batch.values[bar] or not batch and redis.pcall('get', KEYS[bar])) == 'string'
        if is_barred or left[i] ~= -2 and not is_shared(key) then
            return false
        end
    end
    for i = 1, n do
        prolong(KEYS[k + i], ARGV[a + 1], ARGV[a + 2], left[i])
    end
    return {ok = 'OK'}
end

-- As in exclusive.lua, like the next.
local function extend(k, a)
    local value, result = ARGV[a + 1], 1
    for i = k + 1, k + n do
        local left = redis.call('pttl', KEYS[i])
        local has_room = left == -2 or is_shared(KEYS[i])
        local is_ours = has_room and left_of(KEYS[i], value)
        if not is_ours and redis.pcall('get', KEYS[i + n]) == '' then
            return -1
        elseif is_ours or has_room and ARGV[a + 3] == '1' then
            prolong(KEYS[i], value, ARGV[a + 2], left)
        else
            result = false
        end
    end
    return result
end

local function time_left(k, a)
    local shortest = math.huge
    for i = k + 1, k + n do
        local has_readers = is_shared(KEYS[i])
        if not has_readers and redis.call('pttl', KEYS[i]) ~= -2 then
            return -1
        end
        local left = has_readers and left_of(KEYS[i], ARGV[a + 1])
        shortest = shortest and left and math.min(shortest, left) or false
    end
    return shortest
end
