-- Gives the reader a new deadline, and makes the set last that long. PEXPIRE also comes first, so
-- that a user who may not run it fails before there is a set without an expiry. `left` is the
-- set's PTTL, if the caller has it.
local function prolong(key, value, ttl, left)
    local deadline = digits(now() + ttl)
    left = left or redis.call('pttl', key)
    if left < tonumber(ttl) then
        redis.call('pexpire', key, ttl)
    end
    redis.call('zadd', key, -1, MARK, deadline, value)
    if left == -2 then
        redis.call('pexpire', key, ttl)
    end
end
