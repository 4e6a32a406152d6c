-- Sets the key if there is none. The DEL lets the script write on a node that is full.
local function create(key, value, ttl)
    return not get(key) and redis.call('del', key) and redis.call('set', key, value, 'PX', ttl)
end
