-- Removes our hold from each key, and tells its watchers and its next waiter. A user who may not
-- read the queue or publish can still release. Helpers: the queues. Argument: the value.
-- Returns 1 if every key had our hold, plus 2 if someone waits.
local function run(k, a)
    local held, wanted = 1, 0
    for i = k + 1, k + n do
        local removed, free = remove(KEYS[i], ARGV[a + 1])
        local ids = peek(KEYS[i + n])
        if not removed then
            held = 0
        end
        if type(ids) == 'string' then
            if ids ~= '' then
                wanted = 2
                if free then
                    wake(KEYS[i + n], ids)
                end
            end
            redis.pcall('publish', KEYS[i + n], '')
        end
    end
    return held + wanted
end
