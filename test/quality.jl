# Faults that can be found without running the code. Rules need this most: Julia never compiles them.

import SparseArrays

function with_submodules(parent)
    children = [getglobal(parent, name) for name in names(parent; all = true) if isdefined(parent, name)]
    filter!(child -> child isa Module && child !== parent && parentmodule(child) === parent, children)
    return Module[parent; mapreduce(with_submodules, vcat, children; init = Module[])]
end

module Faulty
misspelt(x) = x > 0 ? Base.Math.sine(x) : cosine
end

@testset "every global name is defined" begin
    modules = [with_submodules(Offload); Base.get_extension(Offload, :OffloadSparseArraysExt)]
    @test issubset((Offload.Rules, Offload.Primitives, Ops), modules)
    @test issetequal([name.name for name in undefined_names(only(methods(Faulty.misspelt)))], (:sine, :cosine))
    defined = methods_in(modules)
    @test which(Offload.Rules.rule, (Val{Base}, typeof(exp), Float64)) in defined
    @test [method => name for method in defined for name in undefined_names(method)] == []
end

@testset "dispatch" begin
    @test detect_ambiguities(Offload; recursive = true) == []
    @test detect_unbound_args(Offload; recursive = true) == []
end

@testset "every public name has a docstring" begin
    @test Docs.undocumented_names(Offload) == []
    @test Docs.undocumented_names(Ops) == []
end
