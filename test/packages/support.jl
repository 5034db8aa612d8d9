# Comparing a function, and its gradient by both routes, with native Julia and native Zygote.

import Zygote

"A number that depends on every element of a result, and differently on each."
score(y::Number) = y
score(y::AbstractArray) = sum(sin.(y))
score(y::Tuple) = sum(map(score, y))

"Whether Offload's gradient is Zygote's, which may have `nothing` for zeros, lazy arrays, and a `Ref` for a struct."
function same_gradient(want, got)
    want isa Ref && return same_gradient(want[], got)
    want === nothing && return !(got isa AbstractArray{<:Number}) || iszero(got)
    got === nothing && return want isa Union{Number,AbstractArray{<:Number}} ? true : all(isnothing, want)
    want isa Number && return same([oftype(got, want)], [got]) || abs(want - got) < 1e-4
    want isa AbstractArray{<:Number} && return same(convert(typeof(got), want), got) || norm(want - got) < 1e-4
    return all(key -> same_gradient(want[key], got[key]), keys(want))
end

"Whether `Offload.gradient` of `loss` is Zygote's, in one execution that leaves the arguments as Zygote does."
function agrees_with_zygote(loss, inputs; seeds = 1:2)
    program = Offload.compile((args...) -> Offload.gradient(loss, args...), inputs(Xoshiro(1))...)
    return all(seeds) do seed
        theirs, ours = inputs(Xoshiro(seed)), inputs(Xoshiro(seed))
        want, got = Zygote.gradient(loss, theirs...), program(ours...)
        is_same = same_gradient(want, got) && same(theirs, ours)
        is_same || println("seed $seed\n  Zygote:  ", first(repr(want), 900), "\n  Offload: ", first(repr(got), 900))
        is_same
    end
end

"Test `f`, and the gradient of its `score` by compiled Zygote and by `Offload.gradient`."
function test_passes(f, inputs)
    loss(args...) = score(f(args...))
    @testset "forward" begin
        @test agrees(f, inputs; seeds = 1:2)
    end
    @testset "Zygote" begin
        @test agrees((args...) -> Zygote.gradient(loss, args...), inputs; seeds = 1:2)
    end
    @testset "Offload.gradient" begin
        @test agrees_with_zygote(loss, inputs)
    end
end

normal(rng, dims...) = randn(rng, Float32, dims...)

"Make a call, and return its result and the number of executions that it took."
function counting_executions(f, args...)
    before = Offload.stats().executions
    return f(args...), Offload.stats().executions - before
end
