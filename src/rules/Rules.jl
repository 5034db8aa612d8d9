"""
What the evaluator runs in place of a method of Base or of a standard library.

Everything else is read from its own source, so there is a rule only where the method reaches C or raw memory, or where
a whole-array operation is much faster than its loop. A rule is ordinary Julia, and is evaluated like any other code.
"""
module Rules

using Base: BitInteger64, FastMath, IEEEFloat, HasShape, EltypeUnknown, Generator
using Base.Broadcast: Broadcasted
using LinearAlgebra: LinearAlgebra
using Printf: Printf
using Random: Random

using ..Ops: Ops
using ..Primitives: Primitives, OUTGROWN, apply, deferred, is_static, original, refuse, static

include("rule.jl")
include("loops.jl")
include("bounded_sizes.jl")
include("ir_ops.jl")
include("routines.jl")

include("recursion.jl")
include("scalars/wide_integers.jl")
include("memory.jl")
include("growth/room.jl")
include("growth/vectors.jl")
include("growth/tables.jl")
include("pools/columns.jl")
include("pools/compiled.jl")
include("pools/host.jl")
include("object_pointers.jl")
include("deepcopy.jl")
include("reinterpret.jl")
include("broadcast.jl")
include("collections/collect.jl")
include("collections/bounded.jl")
include("collections/sets.jl")
include("collections/dictionaries.jl")
include("collections/identity_tables.jl")
include("scalars/fastmath.jl")
include("scalars/object_ids.jl")
include("indexing.jl")
include("rearranging.jl")
include("collections/bitarrays.jl")
include("reductions.jl")
include("pairwise.jl")
include("sort_keys.jl")
include("sorting.jl")
include("recursive_sorts.jl")
include("random/random.jl")
include("products.jl")
include("generic_products.jl")
include("growth/products.jl")
include("linalg/linalg.jl")
include("ops.jl")
include("scalars/math.jl")
include("scalars/narrow_math.jl")
include("scalars/big_numbers.jl")
include("effects/host.jl")
include("effects/printing.jl")
include("effects/logging.jl")
include("effects/calls.jl")
include("effects/clock.jl")
include("effects/strings.jl")
include("threads/threads.jl")

end
