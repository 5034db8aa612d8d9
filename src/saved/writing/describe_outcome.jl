# The nodes for what a call returns, throws and changes.

function describe_outcome!(manifest::Manifest)::NamedTuple
    outcome = manifest.signature.outcome
    if outcome.kind === :choice && outcome.parts[1].kind === :throw
        thrown, returned = recipe_node!(manifest, outcome.parts[1].parts[1]), recipe_node!(manifest, outcome.parts[2])
        return (; returned, thrown, status = outcome.index)
    end
    outcome.kind === :throw || return (; returned = recipe_node!(manifest, outcome), thrown = nothing, status = nothing)
    return (; returned = nothing, thrown = recipe_node!(manifest, outcome.parts[1]), status = nothing)
end

function describe_changes!(manifest::Manifest)::Nothing
    signature = manifest.signature
    for object in signature.mutables
        object.input !== nothing && !is_held(signature, object.input) || continue
        row = node_row(manifest, manifest.input_nodes[object.input])
        isempty(object.data) || (row.new_data = (; only(data_rows!(manifest, object))..., object.written, object.lists))
        changes = Any[(; position, node = recipe_node!(manifest, recipe)) for (position, recipe) in object.slots]
        isempty(changes) || (row.new_parts = changes)
    end
    return nothing
end

function recipe_node!(manifest::Manifest, recipe::Recipe)::Int
    (; kind, object, index) = recipe
    kind === :undefined && return blank_node!(manifest)
    kind === :constant && return value_node!(manifest, object)
    kind === :scalar && return add_node!(manifest, :number, object; result = index)
    kind === :mutable && return mutable_node!(manifest, index + 1)
    kind === :call && return call_node!(manifest, recipe.parts)
    parts = Int[recipe_node!(manifest, part) for part in recipe.parts]
    kind === :choice && return add_node!(manifest, :choice, Any; parts, selector = index)
    return add_node!(manifest, kind === :memory_ref ? :window : :struct, object; parts)
end

function call_node!(manifest::Manifest, call::Vector{Recipe})::Int
    f, arguments = call[1].object, call[2:end]
    f === Offload.Rules.failed_task && return recipe_node!(manifest, only(arguments))
    if f === Offload.Rules.real_task
        refuse("its result or an exception may hold a task", "Wait for tasks with `@sync`, and return their results.")
    end
    if f === Printf.format
        pattern = arguments[1].kind === :struct ? arguments[1].parts[1].object : nothing
        pattern isa Base.CodeUnits || refuse("it uses a format that is not a constant", "Use `@sprintf`.")
        arguments[1] = Recipe(:constant, String(pattern), 0, Recipe[])
    end
    text = f === Base.print_to_string ? "string" : String(nameof(f))
    haskey(STRING_FUNCTIONS, text) || refuse("it makes a string with `$text`", "Use `string` or interpolation.")
    return add_node!(manifest, :call, String; text, parts = Int[recipe_node!(manifest, part) for part in arguments])
end

function data_rows!(manifest::Manifest, object::Mutable)::Vector{Any}
    return Any[(; type = type_index!(manifest, T), result) for (T, result) in object.data]
end

function mutable_node!(manifest::Manifest, index::Int)::Int
    haskey(manifest.mutable_nodes, index) && return manifest.mutable_nodes[index]
    object = manifest.signature.mutables[index]
    if object.input !== nothing
        is_held(manifest.signature, object.input) || return manifest.input_nodes[object.input]
        held = manifest.signature.inputs[object.input].held
        return object.type <: Memory ? storage_node!(manifest, held) : value_node!(manifest, held)
    end
    is_outline(manifest.signature, object) && return recipe_node!(manifest, indices_recipe(object))
    is_storage = object.type <: GenericMemory
    node = add_object!(manifest, object.type, manifest.mutable_nodes, index) do
        count = !is_storage ? fieldcount(object.type) : isempty(object.data) ? object.length : 0
        parts = fill(blank_node!(manifest), count)
        for (position, recipe) in object.slots
            parts[position + 1] = recipe_node!(manifest, recipe)
        end
        return parts
    end
    row = node_row(manifest, node)
    is_storage && ((row.length, row.data, row.selector) = (object.length, data_rows!(manifest, object), object.tags))
    return node
end

"Whether it is an Array of unbounded size in an exception. That has no elements, so its indices are saved in its place."
function is_outline(signature::Signature, object::Mutable)::Bool
    object.type <: Array && object.slots[1].second.kind === :memory_ref || return false
    memory = object.slots[1].second.parts[2]
    return memory.kind === :mutable && (held = signature.mutables[memory.index + 1]).has_room && held.length == 0
end

function indices_recipe(array::Mutable)::Recipe
    N, size = ndims(array.type), array.slots[2].second
    lengths = size.kind === :constant ? Recipe[Recipe(:constant, n, 0, Recipe[]) for n in size.object] : size.parts
    ranges = Recipe(:struct, NTuple{N,Base.OneTo{Int}}, 0, [Recipe(:struct, Base.OneTo{Int}, 0, [n]) for n in lengths])
    return Recipe(:struct, LinearIndices{N,ranges.object}, 0, [ranges])
end
