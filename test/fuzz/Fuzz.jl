"The differential tester: it generates programs, compares Offload with native Julia on them, and shrinks a failure."
module Fuzz

using Offload, Random
using Base.CoreLogging: NullLogger, with_logger

include("tree.jl")
include("arguments.jl")
include("generator.jl")
include("nests.jl")
include("growth.jl")
include("runner.jl")
include("gradients.jl")
include("shrinker.jl")

end
