-- Adds a reader to every key or to none. Helpers: the bars.
-- Arguments: the value, the ttl in ms, 1 to pass a bar. Returns OK, or nil if it is kept out.
local function run(k, a)
    local left = {}
    for i = k + 1, k + n do
        left[i] = redis.call('pttl', KEYS[i])
        local other_kind = left[i] ~= -2 and not is_shared(KEYS[i])
        if other_kind or ARGV[a + 3] == '0' and type(peek(KEYS[i + n])) == 'string' then
            return false
        end
    end
    for i = k + 1, k + n do
        -- This command may be late, and the reader have been put there for longer since.
        if left[i] == -2 or (left_of(KEYS[i], ARGV[a + 1]) or 0) < tonumber(ARGV[a + 2]) then
            prolong(KEYS[i], ARGV[a + 1], ARGV[a + 2], left[i])
        end
    end
    return {ok = 'OK'}
end
