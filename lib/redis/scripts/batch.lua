-- Follows another script, and has its function `run` carry out several commands of one shape. The
-- last argument says how many. Returns the result of each, or its own error.
--
-- A call from Lua costs more than the work that it does. So if the script `fetches`, its keys are
-- read with one MGET and deleted with one DEL. MGET takes a key of another type for none, so that
-- suits only a script to which that is the same, and which reads no key after it has written it.

-- Returns nil if the user may not run MGET, or two commands share a key.
local function fetch()
    local seen = {}
    for _, key in ipairs(KEYS) do
        if seen[key] then
            return nil
        end
        seen[key] = true
    end
    -- Where the server lets us ask first, a refusal stays out of its ACL log.
    local asked, may = pcall(redis.acl_check_cmd, 'mget', KEYS[1])
    local values = (may or not asked) and redis.pcall('mget', unpack(KEYS))
    return values and not values.err and {values = values, unwanted = {}} or nil
end

local count, results, batch = tonumber(ARGV[#ARGV]), {}, fetches and fetch()
local keys, arguments = math.floor(#KEYS / count), math.floor((#ARGV - 2) / count)
for i = 1, count do
    local ok, result = pcall(run, (i - 1) * keys, (i - 1) * arguments + 1, batch)
    if not ok and type(result) ~= 'table' then
        result = {err = tostring(result)}
    end
    results[i] = result
end
if batch and #batch.unwanted > 0 then
    redis.call('del', unpack(batch.unwanted))
end
return results
