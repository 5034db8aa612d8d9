"The manifest's members that come from Julia, and the blobs that they refer to."
function describe(program::Program, signature::Signature, has_weights::Bool)::Tuple{NamedTuple,Vector{Any}}
    check_held(signature)
    check_sizes(signature)
    manifest = Manifest(; signature, has_weights)
    arguments = describe_arguments!(manifest, program)
    generator = describe_random!(manifest, "random", Offload.Random.Xoshiro)
    seeded = describe_random!(manifest, "random.seeded", Tuple{Offload.Random.Xoshiro})
    describe_held!(manifest)
    (; returned, thrown, status) = describe_outcome!(manifest)
    describe_changes!(manifest)
    parameters = Any[NamedTuple{(:input, :offset)}(manifest.places[i]) for i in signature.parameters]
    members = (;
        name = Offload.callee_name(program.f), producer = "Offload $(pkgversion(Offload)), Julia $VERSION",
        arguments, generator, seeded, returned, thrown, status, manifest.inputs, parameters, manifest.nodes,
        types = manifest.types.rows,
    )
    return members, manifest.blobs
end

"A file gives each Memory one length. That does for an Array, whose size is its own, and for nothing else."
function check_sizes(signature::Signature)::Nothing
    if any(input -> input.source === :packed, signature.inputs) || any(object -> object.has_home, signature.mutables)
        refuse("it takes or gives a vector of objects that grows, or that is indexed by run-time data",
               "Pass and return arrays of numbers.")
    end
    is_roomy((_, part)::Pair{Int,Recipe}) = part.kind === :mutable && signature.mutables[part.index + 1].has_room
    any(object -> any(is_roomy, object.slots), signature.mutables) || return nothing
    return refuse("it gives a Dict or a Set whose keys are run-time values", "Return vectors of its keys and values.")
end

"Call `use` with a pointer to what the core would save of a program, and with what `describe` gives for that."
function with_description(use::Function, program::Program, has_weights::Bool)
    executable = Offload.revived(program.executable)
    Offload.is_current(executable.assumptions) || throw(Offload.REDEFINED)
    GC.@preserve executable begin
        trimmed, listed = @core trim(executable.handle::Ptr{Cvoid}, program.f::Any)
        try
            return use(trimmed, Offload.with_large_stack(() -> describe(program, Signature(listed), has_weights))...)
        finally
            @ccall $(@entry free_trimmed)(trimmed::Ptr{Cvoid})::Cvoid
        end
    end
end

function write_file(what::Symbol, path::AbstractString, program::Program, has_weights::Bool)::Nothing
    options, file = program.executable.options, String(path)
    return with_description(program, has_weights) do trimmed, members, blobs
        @core save(trimmed::Ptr{Cvoid}, options::Any, members::Any, blobs::Any, what::Any, file::Any)
    end
end

"""
    Offload.save(path, program; weights = true)

Write a compiled [`Program`](@ref) to one file, which [`Offload.load`](@ref) and the `offload` tool can run without its
source, on any device. The file appears whole or not at all.

The *weights* are the numbers and arrays that the function itself holds: as a closure, as a callable model, or in
globals. With `weights = false` they are left out, and must be given when it is loaded. With the path of a safetensors
file, they are written there instead. A program that changes what it holds cannot be saved.

```julia
Offload.save("model.offload", Offload.compile(model, x))
```
"""
function save(path::AbstractString, program::Program; weights::Union{Bool,AbstractString} = true)::Nothing
    if weights isa AbstractString
        abspath(weights) == abspath(path) && throw(ArgumentError("the program and its weights need a file each"))
        write_file(:weights, weights, program, true)
    end
    return write_file(:program, path, program, weights === true)
end

function save(::AbstractString, other::Any; options...)
    throw(ArgumentError("only what Offload.compile returns can be saved, and not a $(typeof(other))"))
end

"""
    Offload.export_stablehlo(path, program)

Write a compiled [`Program`](@ref) as plain StableHLO text, which JAX can run. Its parameters and results have their own
sizes, with NumPy's indices, and its first lines name them. Weights are parameters too, and are written beside it, with
`.safetensors` added to its name.
"""
export_stablehlo(path::AbstractString, program::Program)::Nothing = write_file(:stablehlo, path, program, true)
