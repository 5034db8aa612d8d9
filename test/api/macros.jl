affine(x, y = 1; scale = 1, shift = 0) = scale .* x .* y .+ shift

"The value of `f()`, if it takes exactly one execution."
function in_one_execution(f)
    before = Offload.stats().executions
    value = f()
    return Offload.stats().executions == before + 1 ? value : nothing
end

@testset "calls" begin
    x, shift, keywords = [1.0, 2.0], 10, (; scale = 2)
    @test in_one_execution(() -> @offload affine(x, 2)) == [2, 4]
    @test in_one_execution(() -> @offload affine(x, scale = 3; shift)) == [13, 16]
    @test in_one_execution(() -> @offload affine((x, x)...; keywords...)) == [2, 8]
    @test in_one_execution(() -> @offload kernels=false affine(x; shift = 1)) == [2, 3]
    @test in_one_execution(() -> @offload Base.sum(x)) == 3
    @test in_one_execution(() -> @offload x' * x) == 5
    @test in_one_execution(() -> @offload sum(x; init = 1.0) do v
        v * shift
    end) == 31
end

@testset "arguments are evaluated once, in order, on the host" begin
    seen = Int[]
    note(i) = last(push!(seen, i))
    @test @offload(affine(note(1), note(2); shift = note(3))) == 5
    @test @offload(note(4) .+ [1] .* note(5)) == [9]
    @test seen == 1:5
end

@testset "dotted expressions" begin
    x, d = [1.0, -2.0], to_device([3.0, 4.0])
    @test in_one_execution(() -> @offload abs.(x) .+ x .^ 2) == [2, 6]
    @test in_one_execution(() -> @offload affine.(x, 2; shift = x[1])) == [3, -3]
    @test in_one_execution(() -> @offload max.((x, -x)...)) == [1, 2]
    @test in_one_execution(() -> @offload [2] .^ -1) == [0.5]
    @test to_host(in_one_execution(() -> @offload .-d .* x)) == [-3, 8]
    @test to_host(in_one_execution(() -> @offload @. abs(x) + d)) == [4, 6]
    @test to_host(in_one_execution(() -> @offload 0 .< d .< 4 .|| x .> 5)) == [true, false]

    @offload d .-= 2 .* x
    @test to_host(d) == [1, 8]
    @offload d[2:end] .= 0
    @test to_host(d) == [1, 0]
end

@testset "each site compiles once" begin
    site(x) = @offload x .+ 1
    before = Offload.stats().compilations
    @test [site([i]) for i in 1:3] == [[2], [3], [4]]
    @test Offload.stats().compilations == before + 1
end

module Bare
import Offload: @offload, @code_stablehlo
run(offload) = @offload sum(offload)
text(code_stablehlo) = @code_stablehlo sum(code_stablehlo)
end

@testset "hygiene" begin
    @test Bare.run([1, 2]) == 3
    @test Bare.text([1, 2]) == Offload.code_stablehlo(sum, [1, 2])
end

@testset "@code_stablehlo" begin
    x, w = ones(Float32, 4, 4, 1, 1), ones(Float32, 3, 3, 1, 1)
    before = Offload.stats()
    @test occursin("stablehlo.tanh", @code_stablehlo kernels = false tanh.(x))
    @test @code_stablehlo(affine(x; shift = 1)) == Offload.code_stablehlo(affine, x; kwargs = (; shift = 1))
    @test occursin("offload_conv3x3", @code_stablehlo Ops.conv(x, w))
    @test occursin("stablehlo.convolution", @code_stablehlo kernels=false Ops.conv(x, w))
    @test Offload.stats() == before
end

@testset "not a call: $usage" for usage in (:(@offload), :(@offload x), :(@offload y = f(x)), :(@offload 1 f(x)))
    @test_throws "@offload takes a function call" macroexpand(@__MODULE__, usage)
end

@testset "display" begin
    @test repr(offload(sum)) == repr("text/plain", offload(sum)) == "offload(sum)"
    @test repr(offload(Base.Fix1(*, ones(100, 100)))) == "offload(Fix)"
    @test repr(offload(Float32)) == "offload(Float32)"
    @test repr(Offload.compile(sum, [1])) == "Offload.Program(sum)"
end
