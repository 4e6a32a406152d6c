-- Returns the PTTL of the key that lasts longest, and its index from 0.
local function run(k)
    local longest, index = -2, 0
    for i = 1, n do
        local left = redis.call('pttl', KEYS[k + i])
        if left > longest then
            longest, index = left, i - 1
        end
    end
    return {longest, index, ''}
end
