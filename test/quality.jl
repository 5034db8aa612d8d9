# Faults that can be found without running the code. Rules need this most: Julia never compiles them.

function with_submodules(parent)
    children = [getglobal(parent, name) for name in names(parent; all = true) if isdefined(parent, name)]
    filter!(child -> child isa Module && child !== parent && parentmodule(child) === parent, children)
    return Module[parent; mapreduce(with_submodules, vcat, children; init = Module[])]
end

"Every method that `modules` define, closures and methods of other packages' functions included."
function methods_in(modules)
    found = Method[]
    Base.visit(method -> method.module in modules && push!(found, method), Core.methodtable)
    return found
end

"The global that a piece of lowered code names, as `f` or as `Base.f`, or `nothing`."
function named_global(code, part)
    part isa Core.SSAValue && return named_global(code, code.code[part.id])
    part isa GlobalRef && return part
    is_dot = Meta.isexpr(part, :call, 3) && part.args[1] == GlobalRef(Base, :getproperty) && part.args[3] isa QuoteNode
    owner = is_dot ? named_global(code, part.args[2]) : nothing
    (owner !== nothing && isconst(owner) && getglobal(owner.mod, owner.name) isa Module) || return nothing
    return GlobalRef(getglobal(owner.mod, owner.name), part.args[3].value)
end

function undefined_names(method)
    isdefined(method, :source) || return GlobalRef[]
    code, found = Base.uncompressed_ir(method), GlobalRef[]
    parts = copy(code.code)
    while !isempty(parts)
        part = pop!(parts)
        part isa Expr && append!(parts, part.args)
        part isa Core.GotoIfNot && push!(parts, part.cond)
        part isa Core.ReturnNode && push!(parts, part.val)
        name = named_global(code, part)
        name === nothing || isdefined(name.mod, name.name) || push!(found, name)
    end
    return unique(found)
end

module Faulty
misspelt(x) = x > 0 ? Base.Math.sine(x) : cosine
end

@testset "every global name is defined" begin
    modules = with_submodules(Offload)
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
