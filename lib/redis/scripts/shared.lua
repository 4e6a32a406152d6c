-- A shared lock is a sorted set of its readers' values, each scored with its own deadline in
-- milliseconds on this node's clock. The set expires with the last of them. The member MARK, scored
-- -1, tells it from a set of someone's data.
local MARK, clock = ':redlock-shared'

local function now()
    if not clock then
        local time = redis.call('time')
        clock = time[1] * 1000 + math.floor(time[2] / 1000)
    end
    return clock
end

local function digits(number)
    return string.format('%.0f', number)
end

-- Another kind of key is a "no". Any other error, such as an ACL's, is raised.
local function is_shared(key)
    local mark = redis.pcall('zscore', key, MARK)
    if type(mark) == 'table' then
        return not mark.err:find('WRONGTYPE') and redis.call('zscore', key, MARK)
    end
    return mark
end

-- Returns the milliseconds that the hold has left, or false if there is none with this value.
local function left_of(key, value)
    local deadline = is_shared(key) and tonumber(redis.call('zscore', key, value))
    return deadline and deadline >= now() and deadline - now()
end

local function prune(key)
    redis.call('zremrangebyscore', key, 0, digits(now() - 1))
end
