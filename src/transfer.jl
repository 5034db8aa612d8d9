# Moving values between the host and the device.

"Call `visit` for each array of plain data that `x` reaches, and for each `OnDevice`, which it does not enter."
function each_array(visit::Any, @nospecialize(x::Any), seen::IdSet{Any} = IdSet{Any}())::Nothing
    (isbits(x) || x isa Opaque || x in seen) && return nothing
    ismutable(x) && push!(seen, x)
    if x isa OnDevice || (x isa Array && isbitstype(eltype(x)))
        visit(x)
    elseif x isa Union{Array,Memory}
        isbitstype(eltype(x)) || foreach(i -> isassigned(x, i) && each_array(visit, x[i], seen), eachindex(x))
    else
        foreach(i -> isdefined(x, i) && each_array(visit, getfield(x, i), seen), 1:nfields(x))
    end
    return nothing
end

"""
A deep copy of `x` in which the elements of each array are `move(array)`, a Memory, unless that is `nothing`. Arrays that
share all their elements still do.
"""
function copy_with(move::Any, @nospecialize(x::Any))
    copies = IdDict{Any,Any}()
    moved = Dict{Tuple{Ptr{Cvoid},Int},Any}()
    each_array(x) do array
        array isa OnDevice && throw(ArgumentError("cannot move a value that holds an OnDevice in a field: move its parts"))
        memory = isempty(array) ? nothing : get!(() -> move(array), moved, (Ptr{Cvoid}(pointer(array)), length(array)))
        memory === nothing || (copies[array] = Base.wrap(Array, memory, size(array)))
    end
    return Base.deepcopy_internal(x, copies)
end

is_stand_in(array::Array)::Bool = @ccall $(@entry offload_is_stand_in)(array::Any)::Bool

function upload(array::Array{T})::Union{Memory{T},Nothing} where {T}
    (sizeof(T) > 0 && @core offload_is_plain_data(T::Any)) || return nothing
    stand_in = Memory{T}(undef, length(array))
    @core offload_upload(stand_in::Any, array::Any)
    return stand_in
end

function download(array::Array{T})::Union{Memory{T},Nothing} where {T}
    is_stand_in(array) || return nothing
    memory = Memory{T}(undef, length(array))
    @core offload_download(memory::Any, array::Any)
    return memory
end

"""
    to_device(x)

A copy of `x` with its arrays on the device, as an [`Offload.OnDevice`](@ref). `x` can be anything, such as a whole model.

If any input of a call is on the device, results that hold arrays stay there too. A tuple of results is split, and plain
numbers come back as they are.

```julia
model = to_device(model)
y = @offload model(x)   # the weights are not sent again
to_host(y)
```
"""
to_device(@nospecialize(x::Any))::OnDevice = OnDevice(copy_with(upload, x isa Union{Tuple,NamedTuple} ? to_host(x) : x))
to_device(d::OnDevice)::OnDevice = d

"""
    to_host(x)

A host copy of an [`Offload.OnDevice`](@ref). It goes through tuples and named tuples, and leaves anything else as it is.
"""
to_host(x::Any) = x
to_host(x::Union{Tuple,NamedTuple}) = map(to_host, x)
to_host(d::OnDevice{T}) where {T} = copy_with(download, unwrap(d))::T

"A result of a call that had inputs on the device."
function leave_on_device(@nospecialize(result::Any))
    result isa Tuple && return Tuple(Any[wrap_if_needed(item) for item in result])
    return wrap_if_needed(result)
end

function wrap_if_needed(@nospecialize(x::Any))
    holds_array = Ref(false)
    each_array(_ -> holds_array[] = true, x)
    return holds_array[] ? OnDevice(x) : x
end

"""
    copyto!(d::OnDevice, x)

Overwrite `d` with the host value `x`, which has the same type and sizes.
"""
function Base.copyto!(d::OnDevice, x::Any)
    updates = Function[]
    plan_copy!(updates, unwrap(d), x)
    foreach(update -> update(), updates)
    return d
end

# Nothing is written until all of it has been checked.
function plan_copy!(updates::Vector{Function}, to::Array, from::AbstractArray)::Nothing
    size(to) == size(from) || throw(DimensionMismatch("cannot copy an array of size $(size(from)) to one of size $(size(to))"))
    isbitstype(eltype(to)) || return foreach((a, b) -> plan_copy!(updates, a, b), to, from)
    source = convert(typeof(to), from)
    push!(updates, () -> is_stand_in(to) ? (@core offload_upload(to::Any, source::Any)) : copyto!(to, source))
    return nothing
end

function plan_copy!(updates::Vector{Function}, @nospecialize(to::Any), @nospecialize(from::Any))::Nothing
    to === from && return nothing
    if typeof(to) !== typeof(from) || isbits(to) || to isa Opaque
        throw(ArgumentError("cannot copy $(summary(from)) over $(summary(to)) in an OnDevice: make a new one with to_device"))
    end
    for i in 1:nfields(to)
        if ismutable(to) && !isconst(typeof(to), i) && isbits(getfield(to, i))
            push!(updates, () -> setfield!(to, i, getfield(from, i)))
        else
            plan_copy!(updates, getfield(to, i), getfield(from, i))
        end
    end
    return nothing
end
