-- Adds a reader, unless the key is of another kind.
local function create(key, value, ttl)
    if redis.call('pttl', key) == -2 or is_shared(key) then
        prolong(key, value, ttl)
        return true
    end
end
