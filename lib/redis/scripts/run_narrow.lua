-- For a server that refuses a script whose helper keys are declared: under an ACL that has only the
-- lock's key, or with keys in different shards. Those that the script can do without follow the
-- arguments instead, and the last argument says how many.
for i = #ARGV - ARGV[#ARGV], #ARGV - 1 do
    KEYS[#KEYS + 1] = ARGV[i]
end
