# Random numbers are Julia's own stream, and leave a generator in Julia's state. Scalar draws are Random's own code.

using Random: SamplerTrivial, SamplerType, TaskLocalRNG, Xoshiro

const AnyXoshiro = Union{TaskLocalRNG,Xoshiro}

include("default_generator.jl")
include("seeding.jl")
include("bulk.jl")
include("successive.jl")
include("forking.jl")
include("dsfmt.jl")
include("twister.jl")
