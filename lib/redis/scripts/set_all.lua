-- SET NX PX on every key or on none. It looks first, since on some servers NX overwrites a key of
-- another type. Arguments: the value, the ttl in ms. Returns OK, or nil if one exists.
local function run(k, a)
    for i = k + 1, k + n do
        if get(KEYS[i]) then
            return false
        end
    end
    for i = k + 1, k + n do
        redis.call('set', KEYS[i], ARGV[a + 1], 'NX', 'PX', ARGV[a + 2])
    end
    return {ok = 'OK'}
end
