# Spreading arrays over several devices.

"""
    Offload.Mesh(devices; axis = size, ...)

Devices as a grid with named axes, to lay an [`Offload.Sharding`](@ref) over. The first axis varies fastest.

```julia
mesh = Offload.Mesh(Offload.devices("cpu"; count = 4); data = 2, model = 2)
```
"""
struct Mesh
    devices::Array{Device}
    axes::Tuple{Vararg{Symbol}}

    function Mesh(devices::AbstractArray{Device}; sizes...)
        shape = Tuple(values(sizes))
        if isempty(shape) || !all(size -> size isa Integer && size > 0, shape) || prod(shape) != length(devices)
            throw(ArgumentError(
                "a mesh of $(length(devices)) devices needs axes whose sizes multiply to that, as in " *
                "`Mesh(devices; data = $(length(devices)))`, but got $(values(sizes))",
            ))
        end
        allunique(devices) || throw(ArgumentError("a mesh cannot have a device twice"))
        allequal(device -> (device.plugin, device.topology, device.count), devices) ||
            throw(ArgumentError("the devices of a mesh must come from one call of Offload.devices"))
        return new(reshape(collect(devices), shape), Tuple(keys(sizes)))
    end
end

function Base.show(io::IO, mesh::Mesh)
    sizes = join(("$axis = $size" for (axis, size) in zip(mesh.axes, size(mesh.devices))), ", ")
    print(io, "Offload.Mesh(", length(mesh.devices), " × ", first(mesh.devices).plugin, "; ", sizes, ")")
end

"""
    Offload.Sharding(mesh, axes...)

How [`to_device`](@ref) cuts an array over an [`Offload.Mesh`](@ref). There is an entry for each of the array's
dimensions: the name of the axis to cut it along, a tuple of names, or `nothing` to keep it whole. Along an axis that is
not named, the devices hold copies. So with no entries, each holds the whole array, whatever its dimensions.

```julia
x = to_device(rand(Float32, 784, 256); sharding = Offload.Sharding(mesh, nothing, :data))  # some columns each
```
"""
struct Sharding
    mesh::Mesh
    axes::Vector{Vector{Symbol}}  # for each dimension

    function Sharding(mesh::Mesh, entries::Union{Symbol,Tuple{Vararg{Symbol}},Nothing}...)
        axes = Vector{Symbol}[entry isa Symbol ? [entry] : collect(Symbol, something(entry, ())) for entry in entries]
        used = reduce(vcat, axes; init = Symbol[])
        for axis in used
            axis in mesh.axes || throw(ArgumentError("$mesh has no axis $(repr(axis))"))
        end
        allunique(used) || throw(ArgumentError("a sharding can cut along each axis of its mesh only once"))
        return new(mesh, axes)
    end
end

function Base.show(io::IO, sharding::Sharding)
    entry(axes::Vector{Symbol}) = isempty(axes) ? nothing : length(axes) == 1 ? only(axes) : Tuple(axes)
    print(io, "Offload.Sharding(", sharding.mesh, (", " * repr(entry(axes)) for axes in sharding.axes)..., ")")
end

core_name(sharding::Sharding)::Core.SimpleVector = core_name(sharding.mesh.devices)

function sharding_for(@nospecialize(choice::Any), array::Array)::Sharding
    sharding = choice isa Function ? choice(array) : choice
    sharding isa Sharding && return sharding
    throw(ArgumentError("`sharding` must be an Offload.Sharding, or a function that gives one, not $(repr(sharding))"))
end

"Into how many parts each dimension is cut, and the number from 0 of the tile that each device holds."
function tiling(sharding::Sharding, dims::Dims)::Tuple{Vector{Int},Vector{Int}}
    (; mesh, axes) = sharding
    isempty(axes) && return Int[], Int[]
    position(axis::Symbol) = findfirst(==(axis), mesh.axes)::Int
    cuts = Int[prod(axis -> size(mesh.devices, position(axis)), along; init = 1) for along in axes]
    if length(cuts) != length(dims) || any(!iszero, dims .% cuts)
        throw(DimensionMismatch("$sharding cannot cut an array of size $dims into $(Tuple(cuts)) equal parts"))
    end
    # A tile's number has a digit for each axis that is used, the first dimension's first.
    order = Int[position(axis) for along in axes for axis in along]
    number(at::CartesianIndex) = foldr((d, rest) -> at[d] - 1 + size(mesh.devices, d) * rest, order; init = 0)
    return cuts, vec(map(number, CartesianIndices(mesh.devices)))
end
