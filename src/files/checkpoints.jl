# A nested value, such as a model, as named tensors. A name has the fields, keys and indices that lead to the tensor,
# with dots between them.

is_tensor(@nospecialize(x::Any))::Bool = x isa Number ? typeof(x) in values(Saved.DTYPES) :
                                         x isa AbstractArray && isbitstype(eltype(x))

"""
`x` with `replace(name, tensor)` in place of each array of plain data, number and `OnDevice`. What is mutable is
changed. `within` has the mutable objects on the way to it.
"""
function map_tensors!(replace::Function, @nospecialize(x::Any), name::String, within::Vector{Any} = Any[])
    x isa Union{Opaque,Random.AbstractRNG} && return x
    is_leaf = is_tensor(x) || x isa Union{DeviceValue,Array{<:AbstractString}} || (x isa Number && nfields(x) == 0)
    is_leaf && return replace(name, x)
    any(outer -> outer === x, within) && throw(ArgumentError("$name is a part of itself, which a file cannot hold"))
    inner = ismutable(x) ? Any[within..., x] : within
    part(key::Any, value::Any) = map_tensors!(replace, value, (isempty(name) ? "" : "$name.") * key_name(key), inner)
    if x isa Union{AbstractDict,Array}
        for key in collect(x isa Array ? eachindex(x) : keys(x))
            old = x[key]
            new = part(key, old)
            new === old || (x[key] = new)
        end
        return x
    end
    olds = Any[getfield(x, i) for i in 1:nfields(x) if isdefined(x, i)]
    length(olds) == nfields(x) || throw(ArgumentError("$name has a field that is not defined"))
    news = Any[part(fieldname(typeof(x), i), old) for (i, old) in enumerate(olds)]
    all(splat(===), zip(olds, news)) && return x
    ismutable(x) || return new_struct(typeof(x), news)
    foreach(i -> store(x, i, news[i]), eachindex(news))
    return x
end

key_name(key::Any)::String = key isa Integer ? string(key) : checked_text(key)

function named_tensors(@nospecialize(tree::Any))::Vector{Pair{String,Any}}
    found = Pair{String,Any}[]
    function note(name::String, @nospecialize(part::Any))
        part isa DeviceValue ? map_tensors!(note, to_host(part), name) :
        push!(found, name => part isa Number ? fill(part) : to_host(part))
        return part
    end
    map_tensors!(note, tree, "")
    return found
end

"A copy of `like` with the contents of `tensors`. Numbers that those lack stay as they are."
function filled_copy(@nospecialize(like::Any), tensors::Dict{String,Array}, path::String)
    misfit(problem::String) = throw(ArgumentError("$path does not fit this model: $problem"))
    unused, filled = Set(keys(tensors)), IdDict{Any,String}()
    function refill(name::String, @nospecialize(old::Any))
        if old isa DeviceValue
            return to_device(map_tensors!(refill, to_host(old), name); device = get(devices(old), 1, nothing))
        end
        haskey(tensors, name) || return old isa Number ? old : misfit("it has no tensor $name")
        new = tensors[pop!(unused, name)]
        size(new) == size(old) || misfit("$name has the size $(size(new)), and should have $(size(old))")
        old isa Number && return convert(typeof(old), only(new))
        twin = get!(filled, old, name)
        twin == name || isequal(tensors[twin], new) || misfit("$twin and $name differ, but are one array")
        return old isa DeviceArray ? overwrite!(old, new) : isequal(old, new) ? old : copyto!(old, new)
    end
    result = map_tensors!(refill, deepcopy(like), "")
    isempty(unused) || misfit("it also has $(join(first(sort!(collect(unused)), 5), ", "))")
    return result
end
