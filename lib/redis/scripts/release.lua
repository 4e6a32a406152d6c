-- Compares and deletes each key, and tells its watchers and its next waiter. That one is called even
-- if we lacked the key, since a holder need not have it on the queue's node. A user who may not read
-- the queue or publish can still release. Helpers: the queues. Argument: the value.
-- Returns 1 if every key had our hold, plus 2 if someone waits.
local n = tonumber(ARGV[1])
local function release(k, a, batch)
    local held, wanted = 1, 0
    for i = k + 1, k + n do
        local value, ids
        if batch then
            value, ids = batch.values[i], batch.values[i + n]
        else
            value, ids = redis.pcall('get', KEYS[i]), redis.pcall('get', KEYS[i + n])
        end
        if type(value) == 'table' and not value.err:find('WRONGTYPE') then
            return value
        elseif value ~= ARGV[a + 1] then
            held = 0
        elseif batch then
            batch.unwanted[#batch.unwanted + 1] = KEYS[i]
        else
            redis.call('del', KEYS[i])
        end
        if type(ids) == 'string' then
            -- The first waiter; or, if that is a reader, all the readers at the head.
            for at = 1, #ids, 16 do
                if at > 1 and (ids:sub(1, 1) ~= 'r' or ids:sub(at, at) ~= 'r') then
                    break
                end
                wanted = 2
                redis.pcall('publish', KEYS[i + n] .. ids:sub(at, at + 15), '')
            end
            redis.pcall('publish', KEYS[i + n], '')
        end
    end
    return held + wanted
end
