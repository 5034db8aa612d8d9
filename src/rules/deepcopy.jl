# `deepcopy`. Base remembers what it has copied in an IdDict, and builds objects through C.

"Each mutable object that has been met, with its copy. It keeps sharing and cycles."
const Copies = Vector{Pair{Any,Any}}

@rule Base.deepcopy(x::Any) = deep_copy(x, Copies())

function deep_copy(x::Any, copies::Copies)
    (is_static(x) || isbits(x) || x isa String) && return x
    if has_own_deepcopy(typeof(x))
        refuse("`deepcopy` of a type that extends `Base.deepcopy_internal`", "Copy it with its constructor.")
    end
    known = ismutable(x) ? findfirst(pair -> pair.first === x, copies) : nothing
    return known === nothing ? copy_parts(x, copies) : copies[known].second
end

has_own_deepcopy(T::Type)::Bool = which(Base.deepcopy_internal, Tuple{T,IdDict{Any,Any}}).module !== Base

remember!(copies::Copies, x::Any, twin::Any) = (push!(copies, Pair{Any,Any}(x, twin)); twin)

function copy_parts(x::T, copies::Copies) where {T}
    # A cycle leads back to the copy, so that has to exist before its fields do.
    if ismutable(x) && !has_constant_field(T)
        twin = remember!(copies, x, instance(T))
        for i in 1:nfields(x)
            isdefined(x, i) && setfield!(twin, i, deep_copy(getfield(x, i), copies))
        end
        return twin
    end
    defined = count(i -> isdefined(x, i), 1:nfields(x))
    twin = instance(T, ntuple(i -> deep_copy(getfield(x, i), copies), defined)...)
    return ismutable(x) ? remember!(copies, x, twin) : twin
end

copy_parts(x::Tuple, copies::Copies) = map(item -> deep_copy(item, copies), x)

function copy_parts(ref::MemoryRef, copies::Copies)
    twin = deep_copy(ref.mem, copies)
    return isempty(twin) ? memoryref(twin) : @inbounds memoryref(twin, Core.memoryrefoffset(ref))
end

function copy_parts(memory::Memory{T}, copies::Copies) where {T}
    (isbitstype(T) || Base.isbitsunion(T)) && return remember!(copies, memory, copy(memory))
    twin = remember!(copies, memory, similar(memory))
    for i in eachindex(memory)
        isassigned(memory, i) && (twin[i] = deep_copy(memory[i], copies))
    end
    return twin
end

# Base inserts the pairs afresh, which decides the order in which they are iterated.
function copy_parts(dict::Dict, copies::Copies)
    isbitstype(eltype(dict)) && return remember!(copies, dict, copy(dict))
    twin = remember!(copies, dict, empty(dict))
    for (key, value) in dict
        twin[deep_copy(key, copies)] = deep_copy(value, copies)
    end
    return twin
end

has_constant_field(T::DataType)::Bool = any(i -> isconst(T, i), 1:fieldcount(T))

@folds Base isconst(::DataType, ::Int)

"A `T` with these first fields, made without its constructors."
@generated instance(::Type{T}, fields::Any...) where {T} = Expr(:new, T, (:(fields[$i]) for i in eachindex(fields))...)
