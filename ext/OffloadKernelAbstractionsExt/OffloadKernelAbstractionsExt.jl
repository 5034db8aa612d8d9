"""
KernelAbstractions' kernels. `@kernel` writes a function for the CPU that runs one workgroup, with a loop over its items
for each stretch between barriers. That function is what gets compiled, for any device.
"""
module OffloadKernelAbstractionsExt

using KernelAbstractions: KernelAbstractions, CPU, Kernel
using KernelAbstractions.NDIteration: blocks, workitems
using Offload: Offload, DeviceArray, Primitives, Rules
using Offload.Rules: @rule

include("items.jl")
include("launch.jl")
include("on_device.jl")

end
