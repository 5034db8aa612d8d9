# Making a sparse matrix of triplets, or of a dense one.

"""
The pattern of the first `count` positions, and for each position the entry that it adds to; 0 for the others.
"""
function merged_pattern(::Type{Ti}, m::Int, n::Int, rows::Vector, columns::Vector, count::Int) where {Ti}
    room = length(rows)
    key(k::Int) = ifelse(k <= count, @inbounds(Int(columns[k]) * m + Int(rows[k])), typemax(Int))
    keys = build((k, _) -> key(k), Int, room, 1)
    order = Rules.sorted_keys(keys, true, 1:room)
    is_first(k::Int) = (k <= count) & @inbounds((k == 1) | (keys[order[k]] != keys[order[max(k - 1, 1)]]))
    entries = cumsum(build(is_first, Int, room))
    targets = Primitives.scatter_reduce!(zeros(Int, room), :add, vec(order),
                                         build(k -> (k <= count) * @inbounds(entries[k]), Int, room))
    rowval = Primitives.scatter_reduce!(zeros(Int, room), :max, targets, Int.(rows))
    ends = build(k -> is_first(k) * (Int(@inbounds columns[order[k]]) + 1), Int, room)
    colptr = cumsum(Primitives.scatter_reduce!(zeros(Int, n + 1), :add, ends, ones(Int, room))) .+ 1
    return colptr .% Ti, rowval .% Ti, targets
end

function combined(
    ::typeof(+), values::Vector{T}, targets::Vector{Int},
) where {T<:Union{Rules.Machine,Complex{<:Rules.Machine}}}
    return Primitives.scatter_reduce!(fill(-zero(T), length(values)), :add, targets, values)
end

function combined(combine::Any, values::Vector, targets::Vector{Int})
    totals, is_set = zero(values), fill(false, length(values))
    @inbounds for (value, target) in zip(values, targets)
        target == 0 && continue
        totals[target] = is_set[target] ? combine(totals[target], value) : value
        is_set[target] = true
    end
    return totals
end

"The matrix of the first `count` triplets, which are valid. The three vectors have one static length."
function assemble(
    ::Type{Ti}, m::Int, n::Int, rows::Vector, columns::Vector, values::Vector, count::Int, combine::Any,
) where {Ti}
    isempty(values) && return SparseArrays.spzeros(eltype(values), Ti, m, n)
    colptr, rowval, targets = merged_pattern(Ti, m, n, rows, columns, count)
    return matrix(m, colptr, rowval, combined(combine, values, targets))
end

@rule function SparseArrays.sparse(
    is::AbstractVector{Ti}, js::AbstractVector{Ti}, values::AbstractVector{<:Number}, m::Integer, n::Integer,
    combine::Any,
) where {Ti<:Integer}
    count, (m, n) = length(is), static((Int(m), Int(n)), "the size of a sparse matrix")
    count == length(js) == length(values) || throw(ArgumentError("the first three arguments' lengths must match"))
    room = check_room(upper_bound(count), "a sparse matrix")
    rows, columns = padded(is, room, 1), padded(js, room, 1)
    count == 0 || all(i -> 1 <= i <= m, rows) || throw(ArgumentError("row indices I[k] must satisfy 1 <= I[k] <= m"))
    count == 0 || all(j -> 1 <= j <= n, columns) ||
        throw(ArgumentError("column indices J[k] must satisfy 1 <= J[k] <= n"))
    return assemble(Ti, m, n, rows, columns, padded(values, room), count, combine)
end

# The size has to be known. Halving keeps static indices static, where a loop or a reduction would not.
function largest(indices::AbstractVector, low::Int, high::Int)::Int
    low == high && return indices[low]
    return max(largest(indices, low, (low + high) ÷ 2), largest(indices, (low + high) ÷ 2 + 1, high))
end

@rule function SparseArrays.dimlub(indices::Vector{<:Integer})
    isempty(indices) && return 0
    is_known = Primitives.is_static((length(indices), first(indices)))
    size = is_known ? largest(indices, 1, length(indices)) : nothing
    return is_known && Primitives.is_static(size) ? size : refuse(
        "a sparse matrix whose size is that of its largest indices, which are run-time values",
        "Give the size: `sparse(I, J, V, m, n)`.",
    )
end

"`a` with an entry for each element."
function fully_stored(::Type{Ti}, a::Matrix) where {Ti}
    m, n = size(a)
    return matrix(m, build(j -> (j - 1) * m + 1, Ti, n + 1), vec(build((i, _) -> i, Ti, m, n)), vec(a))
end

@rule SparseArrays function (::Type{SparseMatrixCSC{Tv,Ti}})(a::StridedMatrix{<:Number}) where {Tv<:Number,Ti}
    return without_zeros(fully_stored(Ti, workspace(Tv, a)))
end

@rule function SparseArrays.ftranspose(a::SparseMatrixCSC{<:Number,Ti}, f::Function, ::Type{Tv}) where {Tv,Ti}
    rows, columns = coordinates(a)
    values = padded(Rules.tabulate!(I -> f(@inbounds a.nzval[I]), similar(a.nzval, Tv)), length(rows))
    return assemble(Ti, a.n, a.m, columns, rows, values, length(a.nzval), +)
end

@rule SparseArrays function (::typeof(LinearAlgebra.diag))(
    a::SparseMatrixCSC{Tv,Ti}, offset::Integer,
) where {Tv<:Number,Ti}
    d = static(Int(offset), "the number of a diagonal")
    n = d < 0 ? min(a.m + d, a.n) : min(a.n - d, a.m)
    n > 0 || return original(LinearAlgebra.diag, a, offset)
    rows, columns = coordinates(a)
    places = ((eachindex(rows) .<= length(a.nzval)) .& (columns .- rows .== d)) .* min.(rows, columns)
    entries = Primitives.scatter_reduce!(zeros(Int, n), :max, places, build(identity, Int, length(rows)))
    stored = findall(entries .> 0)
    return SparseVector{Tv,Ti}(n, stored .% Ti, map(i -> @inbounds(a.nzval[entries[i]]), stored))
end

@rule SparseArrays function (::Type{SparseMatrixCSC{Tv,Ti}})(
    s::LinearAlgebra.UniformScaling, dims::Dims{2},
) where {Tv,Ti}
    m, n = static(dims, "the size of a sparse matrix")
    min(m, n) >= 0 || throw(ArgumentError(lazy"a matrix cannot have the size $dims"))
    k = min(m, n)
    return without_zeros(matrix(m, build(j -> min(j, k + 1), Ti, n + 1), build(identity, Ti, k), fill(Tv(s.λ), k)))
end

"The entries of `a` in a block, of which only those for which `keeps(i, j)` are kept."
function part_of(keeps::Any, a::SparseMatrixCSC{Tv,Ti}, is::UnitRange{Int}, js::UnitRange{Int}) where {Tv,Ti}
    m, n = static((length(is), length(js)), "the size of a sparse matrix")
    rows, columns = coordinates(a)
    is_kept = (eachindex(rows) .<= length(a.nzval)) .& in.(rows, (is,)) .& in.(columns, (js,)) .& keeps.(rows, columns)
    kept = padded(findall(is_kept), length(rows), 1)
    counts = Primitives.scatter_reduce!(zeros(Int, n + 1), :add, is_kept .* (columns .- first(js) .+ 2), Int.(is_kept))
    return matrix(m, (cumsum(counts) .+ 1) .% Ti, (rows[kept] .- first(is) .+ 1) .% Ti,
                  padded(a.nzval, length(rows))[kept])
end

@rule SparseArrays (::typeof(LinearAlgebra.tril))(a::Sparse, k::Integer) =
    part_of((i, j) -> j - i <= k, a, 1:a.m, 1:a.n)
@rule SparseArrays (::typeof(LinearAlgebra.triu))(a::Sparse, k::Integer) =
    part_of((i, j) -> j - i >= k, a, 1:a.m, 1:a.n)

@rule SparseArrays function (::typeof(getindex))(a::Sparse, is::AbstractUnitRange{Int}, js::AbstractUnitRange{Int})
    checkbounds(a, is, js)
    return part_of(Returns(true), a, UnitRange(is), UnitRange(js))
end

as_vector(a::SparseMatrixCSC{Tv,Ti}) where {Tv,Ti} = SparseVector{Tv,Ti}(a.m, a.rowval, a.nzval)

@rule SparseArrays (::typeof(getindex))(a::Sparse, ::Colon, j::Int) = as_vector(a[1:a.m, j:j])
