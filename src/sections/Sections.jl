"""
Running a function that does not compile whole. docs/internals/sections.md has a tour.

A method's lowered code is cut into *regions*, and each region is made a function of its live variables, a *piece*. A
piece is ordinary Julia: it is offloaded if it compiles and is worth it, and is otherwise called. Cuts are found as the
function runs, since a region can only be compiled once the values that enter it are known.
"""
module Sections

using Core: CodeInfo, EnterNode, GotoIfNot, GotoNode, NewvarNode, ReturnNode, SlotNumber, SSAValue
using Random: Random

using ..Offload: Offload, Assumptions, Bill, CallSite, CompileError, Executable, InternalError, OnDevice, Options
using ..Offload: InputPath, SignatureMismatch, @core, is_current, is_library, settle

include("body.jl")
include("partition.jl")
include("pieces.jl")
include("race.jl")
include("plan.jl")
include("variables.jl")
include("account.jl")
include("run.jl")
include("attempt.jl")
include("driver.jl")
include("calls.jl")

end
