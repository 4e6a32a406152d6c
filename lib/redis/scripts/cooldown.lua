-- Returns the PTTL of each key, in decimal, with spaces between.
local n = tonumber(ARGV[1])
local function pttls(k)
    local left = {}
    for i = 1, n do
        left[i] = string.format('%d', redis.call('pttl', KEYS[k + i]))
    end
    return table.concat(left, ' ')
end
