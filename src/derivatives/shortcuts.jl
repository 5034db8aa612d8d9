# What core/eval/control/shortcuts.h needs to know of Julia's libraries.

"Whether the methods of a package test for special values only to save work, or to guard against them."
takes_shortcuts(::Val{owner}) where {owner} = nameof(owner) in (:LinearAlgebra, :StaticArrays)
takes_shortcuts(::Any) = false

const SPECIAL_VALUE_TESTS = (
    ==, iszero, isone, isreal, isinteger, LinearAlgebra.isdiag, LinearAlgebra.istriu, LinearAlgebra.istril,
    LinearAlgebra.isbanded, LinearAlgebra.issymmetric, LinearAlgebra.ishermitian,
)

"What `f` answers for a special value, or `nothing` if it is no test for one."
function special_answer(@nospecialize(f::Any))::Union{Bool,Nothing}
    return f === (!=) ? false : any(test -> test === f, SPECIAL_VALUE_TESTS) ? true : nothing
end
