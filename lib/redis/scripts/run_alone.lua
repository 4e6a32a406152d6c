-- Ends a script that carries out one command. run(k, a) finds its n locks from KEYS[k + 1] on, then
-- n of each helper key, and its arguments from ARGV[a + 1] on.
return run(0, 1)
