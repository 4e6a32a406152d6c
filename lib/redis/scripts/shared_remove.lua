-- Removes a reader, and the set with the last. Returns whether the reader's hold was still running,
-- and whether to wake a waiter.
local function remove(key, value)
    local last = redis.pcall('zrevrange', key, 0, 1, 'WITHSCORES')
    if last[1] == value and last[3] == MARK then
        redis.call('del', key)
        return tonumber(last[2]) >= now(), true
    elseif not is_shared(key) then
        return false, true
    end
    prune(key)
    local removed = value ~= MARK and redis.call('zrem', key, value) == 1
    local left = redis.call('zrevrange', key, 0, 0, 'WITHSCORES')[2] - now()
    if left < 0 then
        redis.call('del', key)
    else
        redis.call('pexpire', key, digits(left + 1))
    end
    return removed, left < 0
end
