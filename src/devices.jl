# Finding devices, and choosing the default one.

"""
    Offload.Device

A CPU, a GPU or a TPU core; see [`Offload.device`](@ref). It has the properties `kind`, such as `"TPU v5 lite"`,
`memory` in bytes (0 if unknown), and `versions`, those of PJRT and StableHLO in its plugin.
"""
struct Device
    plugin::String    # "cpu", "cuda", "tpu" or a path
    topology::String  # empty for one that is really there
    count::Int        # how many devices the CPU stands for
    position::Int     # from 0, as the vendors' tools count
end

"What the core calls a device, or several of one platform. `nothing` is the default."
core_name(::Nothing)::Nothing = nothing
core_name(device::Device)::Core.SimpleVector = core_name((device,))

function core_name(group::Union{Tuple{Device},Array{Device}})::Core.SimpleVector
    (; plugin, topology, count) = first(group)
    return Core.svec(plugin, topology, count, (device.position for device in group)...)
end

named(name::Core.SimpleVector)::Vector{Device} = [Device(name[1], name[2], name[3], name[i]) for i in 4:length(name)]

description(device::Device)::NamedTuple = description(core_name(device))

function description(name::Union{Core.SimpleVector,Nothing})::NamedTuple
    parts = @core describe_device(name::Any)
    return NamedTuple{(:name, :siblings, :kind, :memory, :versions)}(Tuple(parts))
end

const DESCRIBED = (:kind, :memory, :versions)

Base.propertynames(::Device, private::Bool = false) = private ? (fieldnames(Device)..., DESCRIBED...) : DESCRIBED
Base.getproperty(device::Device, name::Symbol) = name in DESCRIBED ? description(device)[name] : getfield(device, name)

function Base.show(io::IO, device::Device)
    print(io, "Offload.device(", repr(device.position == 0 ? device.plugin : "$(device.plugin):$(device.position)"))
    isempty(device.topology) || print(io, "; topology = ", repr(device.topology))
    device.count == 1 || print(io, "; count = ", device.count)
    print(io, ")")
end

function Base.show(io::IO, ::MIME"text/plain", device::Device)
    (; kind, memory) = description(device)
    print(io, device, ": ", kind)
    memory > 0 && print(io, ", ", Base.format_bytes(memory))
    isempty(device.topology) || print(io, ", to compile for only")
end

"""
    Offload.device(name; topology, count)

The device named `"cpu"`, `"cuda"` or `"tpu"`, or that of the PJRT plugin at a path. `"cuda:1"` is the second GPU.
It throws an [`Offload.DeviceError`](@ref) that says what is missing if there is none.

With a `topology`, such as `"h100"` for a GPU or `"v5e:2x2"` for a TPU, it is a device that is not there: programs
compile for it, and [`Offload.resources`](@ref) tells what they need. With a `count`, the CPU stands for that many
devices.
"""
function device(name::Union{AbstractString,Symbol}; topology::AbstractString = "", count::Integer = 1)::Device
    numbered = match(r"^(.*):(\d{1,9})$", string(name))
    plugin, position = numbered === nothing ? (string(name), ()) : (numbered[1], (parse(Int, numbered[2]),))
    return only(named(description(Core.svec(String(plugin), String(topology), Int(count), position...)).name))
end

as_device(chosen::Union{Device,Nothing}) = chosen
as_device(name::Union{AbstractString,Symbol})::Device = device(name)

function as_device(other::Any)
    throw(ArgumentError("`device` must be an Offload.Device or a name such as \"cpu\", but is $(repr(other))"))
end

"""
    Offload.devices()
    Offload.devices(name; topology, count)
    Offload.devices(d::OnDevice)

The devices that are present and can start, the fastest kind first; or all of those that go with
[`Offload.device`](@ref) of the same arguments; or those that hold the arrays of `d`. After
[`Offload.join_hosts`](@ref), the second form lists the GPUs or TPUs of all hosts, and the first only this host's.
"""
devices()::Vector{Device} = Device[only(named(name)) for name in @core devices()]

function devices(name::Union{AbstractString,Symbol}; options...)::Vector{Device}
    one = device(name; options...)
    return [Device(one.plugin, one.topology, one.count, i - 1) for i in 1:description(one).siblings]
end

"""
    Offload.default_device()

Where arrays go and programs run unless something says otherwise. At first it is the one that `OFFLOAD_DEVICE` names in
the environment, or else the first of [`Offload.devices`](@ref).
"""
default_device()::Device = only(named(description(nothing).name))

"""
    Offload.default_device!(device)

Change [`Offload.default_device`](@ref). Each [`Offload.Program`](@ref) and `OnDevice` stays where it is.
"""
function default_device!(chosen::Union{Device,AbstractString,Symbol})::Device
    @core set_default_device(core_name(as_device(chosen))::Any)
    @lock CACHE empty!(CACHE[])
    return default_device()
end

"""
    Offload.synchronize()

Wait until the devices have finished all that they were given. A call whose results stay on the device may return
earlier, so call this before reading a clock. It throws if one of those calls failed on the device.
"""
synchronize()::Nothing = @core synchronize()
