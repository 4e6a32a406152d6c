-- Lifts the counters to the token. The caller takes a result equal to its token as confirmation.
-- Helpers: the counters. Arguments: the value, the token, the counters' ttl.
-- Returns the largest counter if every key holds our value, else nil.
local function run(k, a)
    local token = tonumber(ARGV[a + 2])
    local largest, ours = token, true
    for i = k + 1, k + n do
        local counter = counter_in(KEYS[i + n])
        if counter < token then
            set_counter(KEYS[i + n], ARGV[a + 2], ARGV[a + 3])
        end
        largest = math.max(largest, counter)
        ours = ours and get(KEYS[i]) == ARGV[a + 1]
    end
    return ours and largest
end
