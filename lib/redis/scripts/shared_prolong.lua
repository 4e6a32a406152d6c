-- Gives the reader a new deadline, and makes the set last that long. A full node lets a script
-- write only once it has begun with a write that frees memory. PEXPIRE also comes before ZADD, so
-- that a user who may not run it fails before there is a set without an expiry. `left` is the
-- set's PTTL, if the caller has it.
local function prolong(key, value, ttl, left)
    local deadline = digits(now() + ttl)
    left = left or redis.call('pttl', key)
    if left ~= -2 then
        prune(key)
    end
    if left < tonumber(ttl) then
        redis.call('pexpire', key, ttl)
    end
    redis.call('zadd', key, -1, MARK, deadline, value)
    if left == -2 then
        redis.call('pexpire', key, ttl)
    end
end
