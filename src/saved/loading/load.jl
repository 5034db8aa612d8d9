"""
    Offload.LoadedProgram

What [`Offload.load`](@ref) returns. Call it as you would the function that was saved.
"""
mutable struct LoadedProgram
    const handle::Ptr{Cvoid}
    const name::String
    const keywords::Tuple{Vararg{Symbol}}
    const ordered_keywords::Vector{Symbol}  # those whose order the function can see
    const references::Vector{Any}  # the objects that the core points to
end

function LoadedProgram(handle::Ptr{Cvoid}, manifest::Row, types::Vector{SavedType})::LoadedProgram
    names(flag::String) = Symbol[Symbol(row["name"]) for row in manifest["arguments"] if get(row, flag, false)]
    atoms = Any[find_atom(row, types) for row in manifest["nodes"]]
    generators = Any[Rules.borrow_generator, Rules.return_generator, new_generator, Rules.last_seeded]
    references = Any[collect(Any, types), atoms, generators]
    return LoadedProgram(handle, manifest["name"], Tuple(names("keyword")), names("ordered"), references)
end

new_generator()::Rules.Xoshiro = Rules.Xoshiro(rand(UInt64))

# A copy would point to the core's program without keeping it alive.
Base.deepcopy_internal(program::LoadedProgram, ::IdDict) = program

Base.show(io::IO, program::LoadedProgram) = print(io, "Offload.LoadedProgram(", program.name, ")")

close_program(handle::Ptr{Cvoid})::Nothing = @ccall $(@entry close)(handle::Ptr{Cvoid})::Cvoid

"The contents of each input that `weights` has, by name, and `nothing` for the others."
function weight_contents(weights::AbstractDict, inputs::Vector{Any}, types::Vector{SavedType})::Vector{Any}
    contents = Vector{Any}(nothing, length(inputs))
    for (key, x) in weights
        i = findfirst(input -> input["role"] == "weight" && input["name"] == String(key), inputs)
        i === nothing && throw(ArgumentError("the program has no weight named $key"))
        type, dims = types[inputs[i]["type"] + 1], Tuple(inputs[i]["dims"])
        T, given = x isa AbstractArray ? (eltype(x), size(x)) : (typeof(x), ())
        if !is_type(T, type) || given != dims
            throw(ArgumentError("$key must be $(type.name) of size $dims, but is $(short_name(T)) of size $given"))
        end
        contents[i] = x isa AbstractArray ? convert(Array, x) : x
    end
    return contents
end

"""
    Offload.load(path; device, weights)

The program that [`Offload.save`](@ref) wrote, compiled for `device`. It needs none of the source, and is called as the
saved one was. Other types, sizes or aliasing give an [`Offload.SignatureMismatch`](@ref), and a file that is damaged or
too new an `ArgumentError`.

For a struct whose type this process does not have, pass a NamedTuple of its fields; such a struct in the result is a
NamedTuple too, and as an exception it is an [`Offload.SavedException`](@ref).

`weights` is the path of a safetensors file, or a dictionary of arrays and numbers by the names that `offload inspect`
lists. They replace those in the file, and must include all that it does not have.
"""
function load(
    path::AbstractString; device::Any = nothing, weights::Union{AbstractString,AbstractDict} = Dict{String,Any}(),
)::LoadedProgram
    file, target = String(path), Offload.core_name(Offload.as_device(device))
    handle, manifest = (@core open(file::Any, make_row::Any))::Core.SimpleVector
    try
        types = SavedType[]
        foreach(row -> push!(types, SavedType(row, types)), manifest["types"])
        program = LoadedProgram(handle, manifest, types)
        given = weights isa AbstractDict ? weight_contents(weights, manifest["inputs"], types) : String(weights)
        @core start(handle::Ptr{Cvoid}, target::Any, given::Any, program.references::Any)
        return finalizer(program -> close_program(program.handle), program)
    catch
        close_program(handle)
        rethrow()
    end
end

"The keywords in the order of the file."
function in_order(program::LoadedProgram, keywords::NamedTuple)::NamedTuple
    keys(keywords) === program.keywords && return keywords
    if !issetequal(keys(keywords), program.keywords)
        listed(names::Any) = isempty(names) ? "none" : join(sort!(collect(Symbol, names)), ", ")
        complaint = "its keywords are $(listed(program.keywords)), not $(listed(keys(keywords)))"
        throw(SignatureMismatch(:keywords, complaint))
    end
    if !Offload.keeps_order(keys(keywords), program.ordered_keywords)
        reason = "its function can see the order of its keywords, so they must come as "
        throw(SignatureMismatch(:keywords, reason * join(program.ordered_keywords, ", ")))
    end
    return NamedTuple{program.keywords}(keywords)
end

function (program::LoadedProgram)(args::Any...; kwargs...)
    call = Offload.call_vector(program, in_order(program, values(kwargs)), args)
    outcome = GC.@preserve program @core run_loaded(program.handle::Ptr{Cvoid}, call::Any)
    return outcome isa SignatureMismatch ? throw(outcome) : Offload.returned(outcome, Offload.CALL)
end
