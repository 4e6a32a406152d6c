-- Carries out several commands of one shape; the last argument says how many.
-- Returns the result of each, or its own error.
local function run_batch()
    local count, results = tonumber(ARGV[#ARGV]), {}
    local keys, arguments = #KEYS / count, (#ARGV - 2) / count
    for i = 1, count do
        local ok, result = pcall(run, (i - 1) * keys, (i - 1) * arguments + 1)
        if not ok and type(result) ~= 'table' then
            result = {err = tostring(result)}
        end
        results[i] = result
    end
    return results
end
