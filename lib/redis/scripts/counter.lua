-- A fencing counter is a decimal string. Its ttl is in ms, and '0' for none.
local function counter_in(key)
    -- The second GET raises an error if the key is of another type.
    return tonumber(peek(key)) or tonumber(redis.call('get', key)) or 0
end

local function set_counter(key, digits, ttl)
    if ttl == '0' then
        redis.call('set', key, digits)
    else
        redis.call('set', key, digits, 'PX', ttl)
    end
end
