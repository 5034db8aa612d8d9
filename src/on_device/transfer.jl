# Moving values between the host and the device.

"Call `enter` for `x`, and if it returns true do the same for its parts. A mutable object is met only once."
function each_object(enter::Any, @nospecialize(x::Any), seen::IdSet{Any} = IdSet{Any}())::Nothing
    waiting = Any[x]
    while !isempty(waiting)
        x = pop!(waiting)
        (ismutable(x) && in!(x, seen)) || !(enter(x)::Bool) || isbits(x) || x isa Opaque || push_parts!(waiting, x)
    end
    return nothing
end

# In reverse, so that they are met in order.
function push_parts!(waiting::Vector{Any}, @nospecialize(x::Any))::Nothing
    if x isa OnDevice
        push!(waiting, unwrap(x))
    elseif x isa Memory
        for i in (isbitstype(eltype(x)) ? 0 : length(x)::Int):-1:1
            isassigned(x, i) && push!(waiting, x[i])
        end
    else
        for i in nfields(x):-1:1
            isdefined(x, i) && push!(waiting, getfield(x, i))
        end
    end
    return nothing
end

"Call `visit` for each array of plain data that `x` reaches, and for each `OnDevice`, which it does not enter."
function each_array(visit::Any, @nospecialize(x::Any); until::Function = Returns(false))::Nothing
    isbits(x) && return nothing
    seen = IdSet{Any}()
    return each_object(x, seen) do @nospecialize(x)
        until()::Bool && return false
        # Keys stay on the host, since a dictionary reads them whenever it is copied.
        x isa Dict && push!(seen, x.keys)
        is_found = x isa OnDevice || (x isa Array && isbitstype(eltype(x)))
        is_found && visit(x)
        return !is_found
    end
end

function any_array(holds::Any, @nospecialize(x::Any))::Bool
    found = Ref(false)
    each_array(array -> found[] = found[] || holds(array)::Bool, x; until = () -> found[])
    return found[]
end

"""
A deep copy of `x` in which the elements of each array are `move(array)`, a Memory, unless that is `nothing`. Arrays
that share all their elements still do. `copies` is `deepcopy`'s table of what it has done.
"""
function copy_with(move::Any, @nospecialize(x::Any), copies::IdDict = IdDict{Any,Any}())
    moved = Dict{Tuple{Ptr{Cvoid},Int},Any}()
    each_array(x) do array
        @nospecialize array
        (array isa OnDevice || isempty(array) || haskey(copies, array)) && return
        memory = get!(() -> move(array), moved, (Ptr{Cvoid}(pointer(array)), length(array)))
        memory === nothing || (copies[array] = Base.wrap(Array, memory, size(array)))
    end
    isempty(moved) || each_object(object -> copies_itself(object) ? (fill_stand_ins(object); false) : true, x)
    return Base.deepcopy_internal(x, copies)
end

"Whether `deepcopy` leaves an object to a method of a package's or the user's, which may read its arrays."
function copies_itself(@nospecialize(x::Any))::Bool
    (isbits(x) || x isa Union{Array,Memory,Tuple,NamedTuple}) && return false
    ask() = !is_library(which(Base.deepcopy_internal, Tuple{typeof(x),IdDict{Any,Any}}).module)
    world = Base.get_world_counter()
    @lock COPIES_ITSELF begin
        asked, answer = get(COPIES_ITSELF[], typeof(x), (UInt(0), false))
        asked == world && return answer
        answer = ask()
        COPIES_ITSELF[][typeof(x)] = (world, answer)
        return answer
    end
end

"For each type, the world in which that was last asked, and the answer. Asking takes longer than sending a batch."
const COPIES_ITSELF = Base.Lockable(IdDict{DataType,Tuple{UInt,Bool}}())

"Give the stand-ins in `x` the device's elements for now."
fill_stand_ins(@nospecialize(x::Any))::Nothing = each_array(array -> array isa Array && download!(array, array), x)

const Elements = Union{Array,Memory}

is_stand_in(array::Elements)::Bool = @ccall $(@entry is_stand_in)(array::Any)::Bool

fits_device(@nospecialize(T::DataType))::Bool = sizeof(T) > 0 && @core is_plain_data(T::Any)

function upload(array::Array{T}, place::Union{Device,Sharding,Nothing})::Union{Memory{T},Nothing} where {T}
    fits_device(T) || return nothing
    cuts, tiles = place isa Sharding ? tiling(place, size(array)) : (Int[], Int[])
    return @core upload(Memory{T}::Any, array::Any, core_name(place)::Any, cuts::Any, tiles::Any)
end

"Send `source` to where the stand-in `model` is, for `stand_in`, which is that one or a new Memory."
function upload_like(stand_in::Elements, source::Elements, model::Elements)
    @core upload_like(stand_in::Any, source::Any, model::Any)
    return stand_in
end

function download(array::Union{Array{T},Memory{T}})::Union{Memory{T},Nothing} where {T}
    return is_stand_in(array) ? download!(Memory{T}(undef, length(array)), array) : nothing
end

download!(destination::Elements, array::Elements) = (@core download(destination::Any, array::Any); destination)

function duplicate(array::Array{T})::Union{Memory{T},Nothing} where {T}
    memory = download(array)
    return memory === nothing ? nothing : upload_like(similar(memory), memory, array)
end

# Base would copy the stand-ins without their buffers.
function Base.deepcopy_internal(d::OnDevice, copies::IdDict)
    return haskey(copies, d) ? copies[d] : typeof(d)(copy_with(duplicate, unwrap(d), copies))
end

"""
    to_device(x; device)
    to_device(x; sharding)

A copy of `x` with its arrays on the device, as an [`Offload.OnDevice`](@ref). `x` can be anything, even a whole model.
`device` is an [`Offload.Device`](@ref) or its name. `sharding` spreads the arrays over several: it is an
[`Offload.Sharding`](@ref), or a function that gives one for each array.

If any input of a call is on the device, results that hold arrays stay there too. A tuple of results is split, and plain
numbers come back as they are.

```julia
model = to_device(model)
y = @offload model(x)   # the weights are not sent again
to_host(y)
```
"""
to_device(@nospecialize(x::Any); device::Any = nothing, sharding::Any = nothing) = send(x, device, sharding)

function send(@nospecialize(x::Any), @nospecialize(device::Any), @nospecialize(sharding::Any))::OnDevice
    device === nothing || sharding === nothing || throw(ArgumentError("give `device` or `sharding`, but not both"))
    x isa OnDevice && device === sharding === nothing && !has_host_arrays(x) && return x
    target = as_device(device)
    is_plain = x isa Array && sharding === nothing && isbitstype(eltype(x)) && !isempty(x)
    memory = is_plain ? upload(x, target) : nothing
    memory === nothing || return on_device(Base.wrap(Array, memory, size(x)))
    place(array::Array) = sharding === nothing ? target : sharding_for(sharding, array)
    return on_device(copy_with(array -> upload(array, place(array)), to_host(x)))
end

(device::Device)(@nospecialize(x::Any)) = to_device(x; device)

function has_host_arrays(d::OnDevice)::Bool
    return any_array(unwrap(d)) do array
        array isa Array && !isempty(array) && !is_stand_in(array) && fits_device(eltype(array))
    end
end

"""
    to_host(x)

A host copy of an [`Offload.OnDevice`](@ref). It goes through tuples and named tuples, and leaves the rest as it is.
"""
to_host(x::Any) = x
to_host(x::Union{Tuple,NamedTuple}) = map(to_host, x)
to_host(d::OnDevice) = copy_with(download, unwrap(d))::held_type(typeof(d))

function to_host(d::DeviceArray{T,N,Array{T,N}})::Array{T,N} where {T,N}
    array = unwrap(d)
    return isempty(array) || sizeof(T) == 0 ? copy(array) : download!(similar(array), array)
end

"Make each stand-in that `x` reaches outside any `OnDevice` an ordinary array. Whatever aliases one sees that too."
function settle(@nospecialize(x::Any))::Nothing
    x isa Memory && isbitstype(eltype(x)) && return @core settle(x::Any)
    return each_array(array -> array isa Array && (@core settle(array::Any)), x)
end

"Settle every stand-in, since a precompiled package keeps an `OnDevice`'s stand-ins but not what they stand for."
function keep_stand_ins()::Nothing
    try
        @core settle_all()
    catch error
        error isa DeviceError || rethrow()
    end
    return nothing
end

"The device of each of the arrays in `d`, and how many of its bytes each chip holds."
function locate(d::OnDevice)::Vector{Core.SimpleVector}
    found = Core.SimpleVector[]
    each_array(unwrap(d)) do array
        array isa OnDevice && return append!(found, locate(array))
        is_stand_in(array) && push!(found, @core locate(array::Any))
    end
    return found
end

devices(d::OnDevice)::Vector{Device} = unique!(Device[device for (name, _) in locate(d) for device in named(name)])

"""
    Offload.bytes_per_device(d::OnDevice)

How many bytes of `d`'s arrays each of its devices holds. Sharding makes that less than their size.
"""
bytes_per_device(d::OnDevice)::Int = sum(last, locate(d); init = 0)

"A result of a call that had inputs on the device."
function leave_on_device(@nospecialize(result::Any))
    result isa Tuple && return Tuple(Any[exposed(item) for item in result])
    return exposed(result)
end
