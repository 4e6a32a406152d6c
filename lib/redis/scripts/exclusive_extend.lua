-- Makes the hold last at least the ttl. Returns false if there is none with this value.
-- Redis has had both REDIS_VERSION_NUM and GT, which saves a call, since 7.0.
local function extend(key, value, ttl)
    if get(key) ~= value then
        return false
    elseif redis.REDIS_VERSION_NUM then
        -- To GT, a key that someone has stripped of its expiry lasts long enough.
        if redis.call('pexpire', key, ttl, 'GT') == 0 then
            redis.call('pexpire', key, ttl, 'NX')
        end
    elseif redis.call('pttl', key) < tonumber(ttl) then
        redis.call('pexpire', key, ttl)
    end
    return true
end
