# What the function itself holds: its fields, and the globals and constants that it reads.

held_name(input::CoreInput)::String = replace(input.path, "(the function)" => "f")

"The user's data is a weight, while a literal or a table of Julia's own is a constant of the program."
function is_weight(signature::Signature, i::Int)::Bool
    root = root_of(signature, i)
    return root.source === :argument || (root.scope !== nothing && !Offload.is_library(root.scope))
end

"Refuse what would make the function's own state an argument, or outlive a call."
function check_held(signature::Signature)::Nothing
    for object in signature.mutables
        object.input !== nothing && is_held(signature, object.input) || continue
        isempty(object.slots) && isempty(object.data) && continue
        refuse("it changes $(held_name(signature.inputs[object.input])), and a saved program keeps no state",
               "Pass that as an argument, which is then updated.")
    end
    for input in signature.inputs
        input.source === :call && input.expected in (Int, Offload.Rules.TaskQueue) || continue
        refuse("it uses `@async`, `yield` or the caller's `threadid()`, which take Julia", "Use `Threads.@spawn`.")
    end
    for (i, input) in enumerate(signature.inputs)
        input.check === :alias && is_held(signature, i) != is_held(signature, input.alias) || continue
        refuse("$(held_name(input)) is the same object as $(held_name(signature.inputs[input.alias]))",
               "Compile it for arguments that share nothing with the function or with globals.")
    end
    return nothing
end

"Make an input of each held number or array that the program reads or returns."
function describe_held!(manifest::Manifest)::Nothing
    (; inputs, children, parameters, mutables) = signature = manifest.signature
    wanted = copy(parameters)
    for object in mutables
        object.input !== nothing && is_held(signature, object.input) || continue
        if object.type <: Union{Array,Memory} && isbitstype(eltype(object.type))
            push!(wanted, object.type <: Array ? children[object.input][1] : object.input)
        elseif !manifest.has_weights && is_weight(signature, object.input)
            refuse("its result or an exception holds $(held_name(inputs[object.input])), which may have weights in it",
                   "Save it with its weights.")
        end
    end
    for i in wanted
        is_held(signature, i) && !haskey(manifest.places, i) || continue
        name, role = is_weight(signature, i) ? (held_name(inputs[i]), :weight) : ("constant", :constant)
        manifest.places[i] = (stored_input!(manifest, inputs[i].held, name, role), 0)
    end
    return nothing
end
