-- Makes the hold last at least the ttl. Returns false if there is none with this value.
local function extend(key, value, ttl)
    local left = left_of(key, value)
    if left and left < tonumber(ttl) then
        prolong(key, value, ttl)
    end
    return left
end
