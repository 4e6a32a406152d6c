-- SET NX PX on every key or on none. A refill may find some of them ours already.
-- Arguments: the value, the ttl in ms. Returns 1, or nil if one is someone else's.
local function run(k, a)
    local value, ttl = ARGV[a + 1], ARGV[a + 2]
    for i = k + 1, k + n do
        if (get(KEYS[i]) or value) ~= value then
            return false
        end
    end
    for i = k + 1, k + n do
        if not redis.call('set', KEYS[i], value, 'NX', 'PX', ttl) then
            extend(KEYS[i], value, ttl)
        end
    end
    return 1
end
