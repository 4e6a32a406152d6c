-- Compares the node's record with INFO, and replaces it unless the node has lost no data since it
-- was written. The record is never updated, so its time left tells its age, and tells it from any
-- other record. docs/keys.md has its format.
-- Arguments: the lifetime of a new record in ms; 1 for a trusted one.
-- Returns the fields of enum record_field, and ''.
local START, FLUSH, SWAP, EVICTION, FAILOVER, CLOCK, TRUST = 1, 2, 3, 4, 5, 6, 7
local info = {}
for _, section in ipairs({'server', 'memory', 'stats', 'replication', 'commandstats'}) do
    local text = redis.pcall('info', section)
    info[section] = type(text) == 'string' and text or ''
end

local function field(section, name)
    local _, last = info[section]:find('\n' .. name, 1, true)
    return last and info[section]:match('^[%w-]+', last + 1)
end

local function calls(command)
    return tonumber(field('commandstats', 'cmdstat_' .. command .. ':calls=')) or 0
end

local function is_zeros(id)
    return id ~= nil and not id:find('[^0]')
end

-- Behind the proxy of Redis Enterprise, whose build id is all zeros, the uptime outlives restarts.
local run_id, uptime = field('server', 'run_id:'), tonumber(field('server', 'uptime_in_seconds:'))
local build = field('server', 'redis_build_id:')
if uptime and (uptime < 0 or uptime > 315360000 or is_zeros(build) and #build == 40) then
    uptime = nil
end
local replid2 = field('replication', 'master_replid2:')
replid2 = not is_zeros(replid2) and replid2
local roles, swaps = calls('replicaof') + calls('slaveof'), calls('swapdb')
local evictions = tonumber(field('stats', 'evicted_keys:')) or 0

-- Returns what has happened since the record with these marks was written, or nil.
local function loss_since(marks, left)
    if run_id and run_id ~= marks[5] then
        return START
    elseif not run_id and marks[4] - (left + uptime * 1000) > 2000 then
        return START
    elseif replid2 and replid2 ~= marks[6] or roles ~= tonumber(marks[7]) then
        return FAILOVER
    elseif swaps ~= tonumber(marks[8]) then
        return SWAP
    elseif evictions ~= tonumber(marks[9]) then
        return EVICTION
    end
    return marks[1] + marks[2] < left and tonumber(marks[3]) ~= TRUST and CLOCK
end

-- Returns the last thing that can have happened to a server without a record of its own, and the
-- age in ms that it gets credit for. Uptime is a difference of whole seconds: up to one too many.
local function loss_since_start()
    if replid2 or roles > 0 then
        return FAILOVER, 0
    elseif calls('flushall') + calls('flushdb') > 0 then
        return FLUSH, 0
    elseif swaps + evictions > 0 then
        return swaps > 0 and SWAP or EVICTION, 0
    end
    local counts_commands = info.commandstats:find('cmdstat_', 1, true)
    return START, uptime and counts_commands and math.max(uptime - 1, 0) * 1000 or 0
end

local function check()
    if not run_id and not uptime then
        return {0, 0, 0, 0, 0, ''}
    elseif field('replication', 'role:') == 'slave' then
        -- Even if it takes writes, its primary can overwrite them.
        return redis.error_reply('READONLY replica')
    end
    local left, value = redis.call('pttl', KEYS[1]), redis.pcall('get', KEYS[1])
    local pattern = '^(%d+) (%d+) ([1-7]) (%d+) (%S+) (%S+) (%d+) (%d+) (%d+)'
    local marks = left >= 0 and type(value) == 'string' and {value:match(pattern)} or {}
    local loss, credit = not marks[1] and START or loss_since(marks, left), 0
    if ARGV[3] == '1' then
        loss = TRUST
    elseif loss == START then
        loss, credit = loss_since_start()
    end
    if loss then
        left = tonumber(ARGV[2])
        marks = {left, credit, loss, left + (uptime or 0) * 1000, run_id or '-', replid2 or '-',
            roles, swaps, evictions}
        -- A full node lets a script write only once it has begun with a write that frees memory.
        redis.call('del', KEYS[1])
        redis.call('set', KEYS[1],
            string.format('%.0f %.0f %.0f %.0f %s %s %.0f %.0f %.0f', unpack(marks)), 'PX', ARGV[2])
    end
    local can_evict = field('memory', 'maxmemory:') ~= '0'
        and field('memory', 'maxmemory_policy:') ~= 'noeviction' and field('stats', 'evicted_keys:')
    return {left, tonumber(marks[1]), math.max(marks[1] + marks[2] - left, 0), tonumber(marks[3]),
        can_evict and evictions or -1, ''}
end
