"""
    Offload.LoadedProgram

What [`Offload.load`](@ref) returns. Call it as you would the function that was saved.
"""
mutable struct LoadedProgram
    const handle::Ptr{Cvoid}
    const name::String
    const input_count::Int
    const nodes::Vector{Node}
    const arguments::Vector{Pair{String,Int}}
    const keywords::Dict{Symbol,Int}
    const ordered_keywords::Vector{Symbol}  # those whose order the function can see
    const changed::Vector{Int}
    const random::Union{Int,Nothing}
    const generator::Union{Int,Nothing}
    const seeded::Union{Int,Nothing}
    const returned::Union{Int,Nothing}
    const thrown::Union{Int,Nothing}
    const status::Union{Int,Nothing}
end

function LoadedProgram(handle::Ptr{Cvoid}, manifest::Row, types::Vector{SavedType})::LoadedProgram
    nodes = Node[Node(row, types, manifest["inputs"]) for row in manifest["nodes"]]
    arguments, keywords = Pair{String,Int}[], Dict{Symbol,Int}()
    for row in manifest["arguments"]
        name, node = row["name"]::String, row["node"] + 1
        get(row, "keyword", false) ? keywords[Symbol(name)] = node : push!(arguments, name => node)
    end
    ordered = Symbol[Symbol(row["name"]) for row in manifest["arguments"] if get(row, "ordered", false)]
    changed = Int[n for (n, node) in enumerate(nodes) if node.new_data !== nothing || !isempty(node.new_parts)]
    position(key::String) = haskey(manifest, key) ? manifest[key] + 1 : nothing
    return LoadedProgram(handle, manifest["name"], length(manifest["inputs"]), nodes, arguments, keywords, ordered,
                         changed, position("random"), position("generator"), position("seeded"), position("returned"),
                         position("thrown"), get(manifest, "status", nothing))
end

# A copy would point to the core's program without keeping it alive.
Base.deepcopy_internal(program::LoadedProgram, ::IdDict) = program

Base.show(io::IO, program::LoadedProgram) = print(io, "Offload.LoadedProgram(", program.name, ")")

close_program(handle::Ptr{Cvoid})::Nothing = @ccall $(@entry offload_close)(handle::Ptr{Cvoid})::Cvoid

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
    handle, manifest = (@core offload_open(file::Any, make_row::Any))::Core.SimpleVector
    try
        types = SavedType[]
        foreach(row -> push!(types, SavedType(row, types)), manifest["types"])
        program = LoadedProgram(handle, manifest, types)
        given = weights isa AbstractDict ? weight_contents(weights, manifest["inputs"], types) : String(weights)
        @core offload_start(handle::Ptr{Cvoid}, target::Any, given::Any)
        return finalizer(program -> close_program(program.handle), program)
    catch
        close_program(handle)
        rethrow()
    end
end

function bind_call(program::LoadedProgram, arguments::Tuple, keywords::NamedTuple)::Call
    if nfields(arguments) != length(program.arguments)
        throw(SignatureMismatch("it takes $(length(program.arguments)) arguments, not $(nfields(arguments))"))
    end
    if nfields(keywords) != length(program.keywords) || !all(name -> isdefined(keywords, name), keys(program.keywords))
        listed(names::Any) = isempty(names) ? "none" : join(sort!(collect(Symbol, names)), ", ")
        throw(SignatureMismatch("its keywords are $(listed(keys(program.keywords))), not $(listed(keys(keywords)))"))
    end
    if !Offload.keeps_order(keys(keywords), program.ordered_keywords)
        order = join(program.ordered_keywords, ", ")
        throw(SignatureMismatch("its function can see the order of its keywords, so they must come as $order"))
    end
    call = Call(program.nodes, program.input_count)
    for (i, (name, node)) in enumerate(program.arguments)
        bind!(call, node, getfield(arguments, i), name)
    end
    for (name, node) in program.keywords
        bind!(call, node, getfield(keywords, name), String(name))
    end
    check_overlaps(call.extents)
    program.random === nothing || bind!(call, program.random, Rules.Xoshiro(rand(UInt64)), "the random generator")
    program.seeded === nothing || bind!(call, program.seeded, Rules.last_seeded(), "the random generator's seed")
    return call
end

function (program::LoadedProgram)(args::Any...; kwargs...)
    call = bind_call(program, args, values(kwargs))
    generator = program.generator === nothing ? nothing : Rules.borrow_generator()
    generator === nothing || bind!(call, program.generator, generator, "the random generator")
    GC.@preserve program call begin
        call.results = @core offload_call(program.handle::Ptr{Cvoid}, call.contents::Any)
        try
            update_arguments!(call, program.handle, program.changed)
            generator === nothing || Rules.return_generator(generator)
            threw = program.status === nothing ? program.returned === nothing : fetch_integer(call, program.status) == 0
            return threw ? throw(make_exception(call, program.thrown)) : make(call, program.returned)
        finally
            @ccall $(@entry offload_free_results)(call.results::Ptr{Cvoid})::Cvoid
        end
    end
end
