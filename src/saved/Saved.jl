"Programs in files. docs/reference/format.md specifies what is written, and core/saved reads it without Julia."
module Saved

# This is glue over values of every type: compiling it for each would take longer than it ever runs.
@nospecialize
Base.Experimental.@compiler_options optimize = 1 max_methods = 1

using Printf: Printf

using ..Offload: Offload, Rules, SignatureMismatch, @core, @entry, new_memory, new_ref, store, unwrapped_type

include("layout.jl")

include("loading/resolve.jl")
include("loading/stand_ins.jl")
include("loading/load.jl")

for (f, types) in ((load, (String,)), (make_row, (Core.SimpleVector,)), (SavedType, (Row, Vector{SavedType})))
    precompile(f, types)
end

"From a compiled program to a manifest."
module Writing

# It runs once for a program, so it is interpreted.
@nospecialize
Base.Experimental.@compiler_options compile = min optimize = 0 infer = false

using LinearAlgebra: Adjoint, Transpose
using Printf: Printf

using ...Offload: Offload, OnDevice, Program, @core, @entry, describe_type
using ..Saved: Absent, Column, STRING_FUNCTIONS, as_record, atom_text, bytes_of, columns_of, dtype_of, entry_path
using ..Saved: field_names, field_path, first_ref, is_atom, is_wide, record_type, short_name

include("writing/signature.jl")
include("writing/type_table.jl")
include("writing/manifest.jl")
include("writing/describe_arguments.jl")
include("writing/describe_held.jl")
include("writing/describe_outcome.jl")
include("writing/save.jl")

end

using .Writing: export_stablehlo, save

end
