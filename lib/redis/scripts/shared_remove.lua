-- Takes readers out of the sets that shared_add.lua describes. Each function's argument is the value.
local n, MARK, time = tonumber(ARGV[1]), ':redlock-shared', redis.call('time')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Removes a reader, and the set with the last. Returns whether the reader's hold was still running,
-- and whether other readers stay.
local function remove(key, value, batch)
    local last = redis.pcall('zrevrange', key, '0', '1')
    if last.err and not last.err:find('WRONGTYPE') then
        redis.call('zrevrange', key, 0, 1)
    elseif last[1] == value and last[2] == MARK then
        -- The set would have expired with its only reader.
        if batch then
            batch.unwanted[#batch.unwanted + 1] = key
        else
            redis.call('del', key)
        end
        return true, false
    elseif not last[1] or not redis.call('zscore', key, MARK) then
        return false, false
    end
    redis.call('zremrangebyscore', key, 0, string.format('%.0f', now - 1))
    local removed = value ~= MARK and redis.call('zrem', key, value) == 1
    local left = redis.call('zrevrange', key, 0, 0, 'WITHSCORES')[2] - now
    if left < 0 then
        redis.call('del', key)
    else
        redis.call('pexpire', key, string.format('%.0f', left + 1))
    end
    return removed, left >= 0
end

-- As in exclusive.lua. What is in a reader's way is another kind of key, or a waiting writer's bar,
-- which are the helpers.
local function undo(k, a)
    local result = 0
    for i = k + 1, k + n do
        local removed, readers_stay = remove(KEYS[i], ARGV[a + 1])
        if removed then
            result = 1
        elseif result == 0 then
            local bar = redis.pcall('get', KEYS[i + n])
            local found = not readers_stay and redis.pcall('get', KEYS[i]) or type(bar) == 'string' and bar
            result = type(found) == 'table' and 'true' or found and found:sub(1, 64) or 0
        end
    end
    return result
end

-- As release.lua, but calls nobody while other readers stay. Helpers: the queues.
local function release(k, a, batch)
    local held, wanted = 1, 0
    for i = k + 1, k + n do
        local removed, readers_stay = remove(KEYS[i], ARGV[a + 1], batch)
        local ids = batch and batch.values[i + n] or not batch and redis.pcall('get', KEYS[i + n])
        held = removed and held or 0
        if type(ids) == 'string' then
            wanted = ids ~= '' and 2 or wanted
            for at = 1, readers_stay and 0 or #ids, 16 do
                if at > 1 and (ids:sub(1, 1) ~= 'r' or ids:sub(at, at) ~= 'r') then
                    break
                end
                redis.pcall('publish', KEYS[i + n] .. ids:sub(at, at + 15), '')
            end
            redis.pcall('publish', KEYS[i + n], '')
        end
    end
    return held + wanted
end
