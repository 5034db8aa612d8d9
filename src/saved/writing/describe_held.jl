# What the function itself holds: its fields, and the globals and constants that it reads.

held_name(input::CoreInput)::String = replace(input.path, "(the function)" => "f")

"The user's data is a weight, while a literal or a table of Julia's own is a constant of the program."
function is_weight(interface::Interface, i::Int)::Bool
    root = root_of(interface, i)
    root.source === :argument && return true
    owner = first(split(root.path, '.'))
    return Base.isidentifier(owner) && !(owner in ("Base", "Core", "Offload")) && !isdir(joinpath(Sys.STDLIB, owner))
end

"Refuse what would make the function's own state an argument, or outlive a call."
function check_held(interface::Interface)::Nothing
    for object in interface.mutables
        object.input !== nothing && is_held(interface, object.input) || continue
        isempty(object.slots) && isempty(object.data) && continue
        refuse("it changes $(held_name(interface.inputs[object.input])), and a saved program keeps no state",
               "Pass that as an argument, which is then updated.")
    end
    for (i, input) in enumerate(interface.inputs)
        input.check === :alias && is_held(interface, i) != is_held(interface, input.alias) || continue
        refuse("$(held_name(input)) is the same object as $(held_name(interface.inputs[input.alias]))",
               "Compile it for arguments that share nothing with the function or with globals.")
    end
    return nothing
end

"Make an input of each held number or array that the program reads or returns."
function describe_held!(manifest::Manifest)::Nothing
    (; inputs, children, parameters, mutables) = interface = manifest.interface
    wanted = copy(parameters)
    for object in mutables
        object.input !== nothing && is_held(interface, object.input) || continue
        if object.type <: Union{Array,Memory} && isbitstype(eltype(object.type))
            push!(wanted, object.type <: Array ? children[object.input][1] : object.input)
        elseif !manifest.has_weights && is_weight(interface, object.input)
            refuse("its result or an exception holds $(held_name(inputs[object.input])), which may have weights in it",
                   "Save it with its weights.")
        end
    end
    for i in wanted
        is_held(interface, i) && !haskey(manifest.places, i) || continue
        name, role = is_weight(interface, i) ? (held_name(inputs[i]), :weight) : ("constant", :constant)
        manifest.places[i] = (stored_input!(manifest, inputs[i].held, name, role), 0)
    end
    return nothing
end
