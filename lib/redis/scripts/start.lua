-- Opens a script. Each command in it is about n locks.
local n = tonumber(ARGV[1])
