# What a program needs of its device.

"What [`Offload.resources`](@ref) returns."
struct Resources
    devices::Vector{Device}
    fits::Bool
    from_cache::Bool
    code_bytes::Int
    argument_bytes::Int
    result_bytes::Int
    temporary_bytes::Int
    total_bytes::Int
    flops::Union{Float64,Missing}
    transcendentals::Union{Float64,Missing}
    bytes_accessed::Union{Float64,Missing}
    kernel_launches::Union{Int,Missing}
    host_waits::Union{Int,Missing}
    problem::String
end

"""
    Offload.resources(p::Program)
    Offload.resources(f, args...; options...)

What XLA's compiler says that a program needs, on each of its `devices`. The second form compiles it first, and reports
a program that is too large where [`Offload.compile`](@ref) would throw.

- `fits`: whether it fits in the device's memory. If the compiler gave up, `problem` is its message and the sizes are 0.
- `code_bytes`, `argument_bytes`, `result_bytes`, `temporary_bytes`, and `total_bytes`, which counts memory once if an
  argument is updated in place.
- `flops`, `transcendentals`, `bytes_accessed`: estimates, or `missing`. They count a loop's body once, and leave out
  Offload's own kernels and generated code.
- `kernel_launches`, `host_waits`: on a GPU, how many kernels it starts, and in how many places the host waits for it,
  to learn whether a loop starts or goes on. A loop's body counts once. On other devices they are `missing`.
- `from_cache`: whether the executable came from the disk cache, and not from XLA's compiler.
"""
resources(program::Program)::Resources = resources_of(revived(program.executable))

function resources_of(executable::Executable)::Resources
    from_cache, figures... = GC.@preserve executable @core resources(executable.handle::Ptr{Cvoid})
    sizes, costs = figures[1:5], (cost < 0 ? missing : cost for cost in figures[6:end])
    group = devices(executable)
    memory = first(group).memory
    return Resources(group, memory == 0 || last(sizes) <= memory, from_cache, sizes..., costs..., "")
end

function resources(@nospecialize(f::Any), @nospecialize(args::Any...); kwargs::Any = (;), options...)::Resources
    executable = translate(call_vector(f, as_keywords(kwargs), args), Options(; options...))
    try
        build(executable)
    catch error
        error isa DeviceError && error.is_out_of_memory || rethrow()
        return Resources(devices(executable), false, false, zeros(Int, 5)..., fill(missing, 5)..., error.message)
    end
    return resources_of(executable)
end

function Base.show(io::IO, ::MIME"text/plain", r::Resources)
    (; kind, memory) = description(first(r.devices))
    print(io, r.fits ? "Fits on " : "Does not fit on ", length(r.devices) > 1 ? "$(length(r.devices)) × " : "", kind)
    memory > 0 && print(io, " (", Base.format_bytes(memory), ")")
    isempty(r.problem) || return print(io, "\n", first(split(r.problem, "\n")))
    for (label, bytes) in (
        "memory" => r.total_bytes, "  arguments" => r.argument_bytes, "  results" => r.result_bytes,
        "  temporaries" => r.temporary_bytes, "  code" => r.code_bytes,
    )
        print(io, "\n  ", rpad(label, 18), Base.format_bytes(bytes))
    end
    costs = ("flops" => r.flops, "transcendentals" => r.transcendentals, "bytes accessed" => r.bytes_accessed)
    for (label, cost) in costs
        ismissing(cost) || print(io, "\n  ", rpad(label, 18), round(cost; sigdigits = 3))
    end
    for (label, count) in ("kernel launches" => r.kernel_launches, "host waits" => r.host_waits)
        ismissing(count) || print(io, "\n  ", rpad(label, 18), count)
    end
end
