# The entries of a matrix, whose number is known only at run time.

const Sparse = SparseMatrixCSC{<:Number}

"The most entries that `a` can have."
capacity(a::SparseMatrixCSC)::Int = max(min(upper_bound(length(a.nzval)), upper_bound(length(a.nzval.ref.mem))), 0)

# The same number, with a bound.
@rule SparseArrays.nnz(a::SparseMatrixCSC) = min(max(Int(a.colptr[a.n + 1]) - 1, 0), capacity(a))

"`x` in a vector of the static length `room`, with `filler` after it."
function padded(x::AbstractVector{T}, room::Int, filler::Any = zero(T)) where {T}
    return build(k -> k <= length(x) ? @inbounds(x[k]) : convert(T, filler), T, room)
end

"`x` itself, cut to its first `count` elements."
shortened(x::Vector, count::Int) = (setfield!(x, :size, (min(max(count, 0), length(x)),)); x)

"The matrix with these arrays, of which the entries past the last column are dropped."
function matrix(m::Int, colptr::Vector{Ti}, rowval::Vector{Ti}, nzval::Vector{Tv}) where {Tv,Ti}
    count = Int(last(colptr)) - 1
    return SparseMatrixCSC{Tv,Ti}(m, length(colptr) - 1, colptr, shortened(rowval, count), shortened(nzval, count))
end

"The matrix with `a`'s pattern, and these values."
with_values(a::SparseMatrixCSC, values::Vector) = matrix(a.m, copy(a.colptr), copy(a.rowval), values)

"The row and the column of each entry that there is room for. The unused ones are at (1, 1) or in the last column."
function coordinates(a::SparseMatrixCSC)
    room = capacity(a)
    starts = Primitives.scatter_reduce!(zeros(Int, room), :add, Int.(a.colptr[1:a.n]), ones(Int, a.n))
    return Int.(padded(a.rowval, room, 1)), cumsum(starts)
end

"Whether an entry is dropped. One that happens to be zero may still have a derivative."
is_dropped(x::Any)::Bool = Primitives.order() == 0 && iszero(x) === true

# SparseArrays' own tests of whether to store an entry.
@derivative SparseArrays._iszero(x::Derivatives.Inexact) = Rules.is_certain(iszero(x))
@derivative SparseArrays._isnotzero(x::Derivatives.Inexact) = !Rules.is_certain(iszero(x))

function without_zeros(a::SparseMatrixCSC{Tv,Ti}) where {Tv,Ti}
    values = padded(a.nzval, capacity(a))
    any(build(k -> (k <= length(a.nzval)) & is_dropped(@inbounds values[k]), Bool, length(values))) || return a
    colptr, rowval, count = ones(Ti, a.n + 1), Vector{Ti}(undef, length(values)), 0
    @inbounds for j in 1:a.n
        for k in a.colptr[j]:(a.colptr[j + 1] - 1)
            is_dropped(a.nzval[k]) && continue
            count += 1
            rowval[count], values[count] = a.rowval[k], a.nzval[k]
        end
        colptr[j + 1] = count + 1
    end
    return matrix(a.m, colptr, rowval, values)
end

"Go on if `holds`. A program is first compiled without the rare case that it does not, which would take much more room."
function expect(holds::Bool, reason::Primitives.GaveUp)::Bool
    (Rules.is_certain(!holds) || !Primitives.may_give_up()) && return holds
    return holds || throw(reason)
end

function check_room(room::Number, subject::String)::Int
    room <= Rules.MAX_CAPACITY && return Int(room)
    return refuse("$subject, which could have over 2^24 entries", "Compute it outside the compiled function.")
end

# A derivative is a matrix with the same pattern.

function Derivatives.derivative(shadow::SparseMatrixCSC{<:Derivatives.Inexact}, side::Derivatives.Side)
    return with_values(shadow, Derivatives.elements(shadow.nzval, side))
end

function Derivatives.pair_arrays(x::SparseMatrixCSC{<:Derivatives.Inexact}, d::AbstractArray, side::Derivatives.Side)
    size(x) == size(d) || throw(DimensionMismatch(lazy"a derivative has size $(size(d)), but its array $(size(x))"))
    rows, columns = coordinates(x)
    given = build(k -> @inbounds(d[rows[k], columns[k]]), eltype(d), length(rows))
    return Derivatives.pair(x, (; nzval = shortened(given, length(x.nzval))), side)
end
