# The back end of arrays on the device, for a launch from the host. It is one call of an executable.

struct DeviceBackend <: KernelAbstractions.GPU end

KernelAbstractions.get_backend(::DeviceArray) = DeviceBackend()
KernelAbstractions.isgpu(::DeviceBackend)::Bool = false  # picks the function for the CPU
KernelAbstractions.functional(::DeviceBackend)::Bool = true
KernelAbstractions.synchronize(::DeviceBackend)::Nothing = (Offload.synchronize(); nothing)
KernelAbstractions.copyto!(::DeviceBackend, dest::AbstractArray, source::AbstractArray) = copyto!(dest, source)

function KernelAbstractions.allocate(::DeviceBackend, ::Type{T}, dims::Tuple) where {T}
    return Offload.to_device(Array{T}(undef, dims))
end

function launch_from_host(kernel::Kernel{CPU}, sizes::NamedTuple, args::Any...)::Nothing
    return kernel(args...; map(Offload.fixed, sizes)...)
end

function (kernel::Kernel{DeviceBackend,G,R,F})(args::Any...; sizes...)::Nothing where {G,R,F}
    Offload.eagerly(launch_from_host, Kernel{CPU,G,R,F}(CPU(), kernel.f), values(sizes), args...)
    return nothing
end
