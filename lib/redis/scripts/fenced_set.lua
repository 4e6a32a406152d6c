-- SET NX PX on every key or on none, which also advances their counters to one number. That is the
-- node's clock in microseconds at least: a node that went back to an old snapshot has a stale
-- counter, but not a stale clock. Helpers: the counters.
-- Arguments: the value, the ttl, the counters' ttl. Returns the number, or nil if a lock is held.
local time = redis.call('time')
local function run(k, a)
    local counter = time[1] * 1000000 + time[2]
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
    for i = k + 1, k + n do
        redis.call('set', KEYS[i], ARGV[a + 1], 'NX', 'PX', ARGV[a + 2])
        set_counter(KEYS[i + n], string.format('%.0f', counter), ARGV[a + 3])
    end
    return counter
end
