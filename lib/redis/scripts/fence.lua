-- A fencing counter is a decimal string. Helpers: the counters. Each function's arguments begin
-- with the value, a token, and the counters' ttl in ms, which is '0' for none.
local n = tonumber(ARGV[1])

local function counter_in(i, batch)
    -- The GET raises an error if the key is of another type.
    return batch and tonumber(batch.values[i]) or tonumber(redis.call('get', KEYS[i])) or 0
end

local function set_counter(i, digits, ttl)
    if ttl == '0' then
        redis.call('set', KEYS[i], digits)
    else
        redis.call('set', KEYS[i], digits, 'PX', ttl)
    end
end

-- SET NX PX on every key or on none, which also advances their counters to one number. That is the
-- proposed token, if it is larger than the counters and near the node's clock in microseconds; or
-- else that clock at least. A node that has lost data has a stale counter, but not a stale clock. A
-- token that is ahead of the clock would be undercut by the next grant there.
-- More arguments: the ttl, how far behind the clock the token may be, and 1 if NX can be relied on
-- to leave a key of another type alone. Returns the number, or nil if a lock is held.
local clock
local function set(k, a, batch)
    if not clock then
        local time = redis.call('time')
        clock = time[1] * 1000000 + time[2]
    end
    local counter, token = 0, tonumber(ARGV[a + 2])
    for i = k + 1, k + n do
        counter = math.max(counter, counter_in(i + n, batch) + 1)
        if (i > k + 1 or ARGV[a + 6] ~= '1') and redis.pcall('get', KEYS[i]) then
            return false
        end
    end
    local is_taken = token >= counter and token <= clock and token >= clock - ARGV[a + 5]
    counter = is_taken and token or math.max(counter, clock)
    for i = k + 1, k + n do
        if not redis.call('set', KEYS[i], ARGV[a + 1], 'NX', 'PX', ARGV[a + 4]) then
            return false
        end
        set_counter(i + n, is_taken and ARGV[a + 2] or string.format('%.0f', counter), ARGV[a + 3])
    end
    return counter
end

-- Lifts the counters to the token. The caller takes a result equal to its token as confirmation.
-- Returns the largest counter if every key holds our value, else nil.
local function raise(k, a, batch)
    local token = tonumber(ARGV[a + 2])
    local largest, ours = token, true
    for i = k + 1, k + n do
        local counter = counter_in(i + n, batch)
        if counter < token then
            set_counter(i + n, ARGV[a + 2], ARGV[a + 3])
        end
        largest = math.max(largest, counter)
        ours = ours and (batch and batch.values[i] or redis.pcall('get', KEYS[i])) == ARGV[a + 1]
    end
    return ours and largest
end
