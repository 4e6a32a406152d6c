-- SET NX PX on every key or on none, which also advances their counters to one number. That is the
-- proposal, if it is larger than the counters and near the node's clock in microseconds; or else
-- that clock at least. A node that has lost data has a stale counter, but not a stale clock. A
-- proposal that is ahead of the clock would be undercut by the next grant there.
-- Helpers: the counters. Arguments: the value, the ttl, the counters' ttl, the proposal, and how far
-- behind the clock that may be. Returns the number, or nil if a lock is held.
local time = redis.call('time')
local clock = time[1] * 1000000 + time[2]
local function run(k, a)
    local counter, proposal = 0, tonumber(ARGV[a + 4])
    for i = k + 1, k + n do
        counter = math.max(counter, counter_in(KEYS[i + n]) + 1)
        -- Not left to NX, which on some servers overwrites a key of another type.
        local found = redis.pcall('get', KEYS[i])
        if type(found) == 'table' and not found.err:find('WRONGTYPE') then
            return found
        elseif found then
            return false
        end
    end
    local is_near = proposal <= clock and proposal >= clock - ARGV[a + 5]
    counter = is_near and proposal >= counter and proposal or math.max(counter, clock)
    for i = k + 1, k + n do
        redis.call('set', KEYS[i], ARGV[a + 1], 'NX', 'PX', ARGV[a + 2])
        set_counter(KEYS[i + n], string.format('%.0f', counter), ARGV[a + 3])
    end
    return counter
end
