-- The read of the record on a node that can evict, where a lock may go while the record stays.
-- Argument: how many keys it had evicted. Returns the record's PTTL, or -2 if it has evicted more.
local function read()
    local evictions = redis.call('info', 'stats'):match('\nevicted_keys:(%d+)')
    return evictions == ARGV[2] and redis.call('pttl', KEYS[1]) or -2
end
