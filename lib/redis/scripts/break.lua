-- Deletes someone's hold. It leaves a marker for as long as the hold would have lasted, or a renewing
-- holder could take the gap for a loss of data and refill it. Helpers: the marker, and the key that
-- says who broke it. Arguments: the value, which inspect.lua may have cut short, and who. Returns an enum break_result.
local MARK = ':redlock-shared'
local function break_hold(k, a)
    local key, value, left = KEYS[k + 1], ARGV[a + 1]
    local found = redis.pcall('get', key)
    if type(found) == 'table' then
        local mark = found.err:find('WRONGTYPE') and redis.pcall('zscore', key, MARK) or found
        if type(mark) == 'table' then
            return mark.err:find('WRONGTYPE') and -1 or mark
        end
        local time, deadline = redis.call('time'), tonumber(redis.call('zscore', key, value)) or -1
        local now = time[1] * 1000 + math.floor(time[2] / 1000)
        left = deadline >= now and deadline - now
        if left then
            redis.call('zrem', key, value)
        end
        local last_left = redis.call('zrevrange', key, 0, 0, 'WITHSCORES')[2] - now
        redis.call('pexpire', key, string.format('%.0f', math.max(last_left + 1, 0)))
    elseif found and found:sub(1, 512) == value then
        left = redis.call('pttl', key)
        redis.call('del', key)
    end
    if left and left > 0 then
        redis.pcall('set', KEYS[k + 2], '', 'PX', string.format('%.0f', left))
        if ARGV[a + 2] ~= '' then
            redis.pcall('set', KEYS[k + 3], ARGV[a + 2], 'PX', string.format('%.0f', left))
        end
    end
    return left and 1 or 0
end

-- Returns the values of up to 1000 readers, each followed by a NUL.
local function readers()
    local values = {}
    if tonumber(redis.pcall('zscore', KEYS[1], MARK) or '') then
        values = redis.call('zrevrange', KEYS[1], 0, 999)
    end
    if values[#values] == MARK then
        values[#values] = nil
    end
    values[#values + 1] = ''
    return table.concat(values, '\0')
end

-- For a holder whose key has gone. Returns 'b' and who broke its hold, 't' and the owner who has the
-- key now, or ''.
local function cause(k, a)
    local n, found = tonumber(ARGV[1]), ''
    for i = k + 1, k + n do
        local value, breaker = redis.pcall('get', KEYS[i]), redis.pcall('get', KEYS[i + 2 * n])
        if redis.pcall('get', KEYS[i + n]) == '' then
            return 'b' .. (type(breaker) == 'string' and breaker:sub(1, 255) or '')
        elseif type(value) == 'string' and value ~= ARGV[a + 1] then
            found = 't' .. (value:find('^%x+@') and value:sub(41, 41) == '@' and value:sub(42, 296) or '')
        end
    end
    return found
end
