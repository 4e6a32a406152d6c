-- Adds a reader to every key or to none. Helpers: the bars.
-- Arguments: the value, the ttl in ms, 1 to pass a bar. Returns 1, or nil if it is kept out.
local function run(k, a)
    local value, ttl, left = ARGV[a + 1], ARGV[a + 2], {}
    for i = k + 1, k + n do
        left[i] = redis.call('pttl', KEYS[i])
        local other_kind = left[i] ~= -2 and not is_shared(KEYS[i])
        if other_kind or ARGV[a + 3] == '0' and type(peek(KEYS[i + n])) == 'string' then
            return false
        end
    end
    for i = k + 1, k + n do
        local deadline = 0
        if left[i] ~= -2 then
            prune(KEYS[i])
            deadline = tonumber(redis.call('zscore', KEYS[i], value)) or 0
        end
        if deadline < now() + ttl then
            prolong(KEYS[i], value, ttl, left[i])
        end
    end
    return 1
end
