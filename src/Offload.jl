"""
    Offload

Compiles ordinary Julia to one XLA executable. Start with [`@offload`](@ref), or [`Offload.compile`](@ref) for a
program to call many times; [`to_device`](@ref) keeps a model's weights on the device between calls.
"""
module Offload

using Libdl: Libdl
using LinearAlgebra: LinearAlgebra, Factorization, UniformScaling
using Random: Random

# The evaluator reads lowered code and names Base's internals, both of which change between minor versions.
(VERSION.major, VERSION.minor) == (1, 12) || error("Offload needs Julia 1.12, but this is Julia $VERSION")

export @offload, offload, to_device, to_host, @code_stablehlo
public compile, varying, code_stablehlo, explain, check, profile, stats, Program, OnDevice, Ops
public Device, device, devices, default_device, default_device!, synchronize, resources
public Mesh, Sharding, bytes_per_device
public join_hosts, allreduce, allgather, exchange
public gradient, value_and_gradient, vjp, jvp, jacobian, hessian, batch, stop_gradient, checkpoint, custom_gradient
public save, load, export_stablehlo, LoadedProgram, SavedException
public load_safetensors, save_safetensors, read_json
public @rule, original, in_julia
public CompileError, SignatureMismatch, DeviceError, InternalError

include("ops/Ops.jl")
include("primitives.jl")
include("logger.jl")
include("in_julia.jl")
include("rules/Rules.jl")
include("derivatives/Derivatives.jl")

include("errors.jl")
include("backtraces.jl")
include("on_device/wrappers.jl")
include("reflection.jl")
include("rules/custom.jl")
include("core.jl")
include("devices.jl")
include("sharding.jl")
include("on_device/transfer.jl")
include("on_device/overwrite.jl")
include("shown_state.jl")
include("callbacks.jl")
include("varying.jl")
include("executable.jl")
include("compile.jl")
include("resources.jl")
include("cache.jl")
include("changing_sizes.jl")
include("sections/Sections.jl")
include("offload.jl")
include("on_device/eager.jl")
include("on_device/values.jl")
include("on_device/indexing.jl")
include("on_device/operations.jl")
include("on_device/display.jl")
include("globals.jl")
include("explain.jl")
include("explanation_display.jl")
include("gradients.jl")
include("hosts.jl")
include("check.jl")
include("check_gradients.jl")
include("macros.jl")
include("saved/Saved.jl")
using .Saved: LoadedProgram, SavedException, export_stablehlo, load, save
include("profile.jl")
include("files/json.jl")
include("files/safetensors.jl")
include("files/checkpoints.jl")
include("callback_table.jl")

include("precompile.jl")

end
