-- Calls the first waiter in a queue; or, if that is a reader, all the readers at its head.
local function wake(queue, ids)
    local at = 1
    repeat
        redis.pcall('publish', queue .. ids:sub(at, at + 15), '')
        at = at + 16
    until ids:sub(1, 1) ~= 'r' or ids:sub(at, at) ~= 'r'
end
