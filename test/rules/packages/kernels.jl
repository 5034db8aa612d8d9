# KernelAbstractions and Atomix.

using Atomix: Atomix
using KernelAbstractions

@kernel function reversing!(x)
    i = @index(Local)
    I = @index(Global)
    tile = @localmem eltype(x) 4
    own = @private eltype(x) 1
    tile[i] = own[1] = x[I]
    @synchronize
    x[I] = tile[5 - i] - own[1]
end

@case x -> (reversing!(CPU(), 4)(x; ndrange = length(x)); x) (numbers(NUMBERS, 8),) exact = true

function atomics(x)
    y = copy(x)
    Atomix.@atomic y[1] = x[2]
    return (Atomix.@atomic y[2] += x[3]), (Atomix.@atomicreplace y[3] x[1] => x[2]), (Atomix.@atomic y[1]), y
end

@case atomics (numbers(INTEGERS[1:5], 3),) exact = true
