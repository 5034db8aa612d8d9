# Checks the cases that arrive on standard input, in a process that the supervisor can afford to lose.

using Serialization

ENV["OFFLOAD_CACHE_MB"] = 0  # no program here is compiled twice

include("Fuzz.jl")

while !eof(stdin)
    serialize(stdout, Fuzz.check(deserialize(stdin)))
    flush(stdout)
end
