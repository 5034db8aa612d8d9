# Arrays as sets. Base builds a Set, whose table grows with the data; this one has a fixed size.

"Whether `arrays` hold plain data that is not all known at compile time. If it is, Base's code keeps it known."
function has_run_time_items(arrays::AbstractArray...)::Bool
    isbitstype(Base.promote_eltype(arrays...)) && all(x -> most_items(x) !== nothing, arrays) || return false
    return !all(x -> is_static(x) || (is_static(size(x)) && all(is_static, x)), arrays)
end

"A hash that compiles. Base's hashes a struct through C, so those all collide, and only `isequal` tells them apart."
table_hash(::Any)::UInt = 0
table_hash(x::Union{Bool,Char,Machine,Complex{<:Machine}})::UInt = hash(x)
table_hash(x::Tuple)::UInt = foldl((h, item) -> hash(table_hash(item), h), x; init = UInt(0))
table_hash(x::CartesianIndex)::UInt = table_hash(Tuple(x))

"For each of `keys`, the position of the first that `isequal` to it."
function first_positions(keys::Vector)::Vector{Int}
    table = zeros(Int, nextpow(2, 2 * most_items(keys) + 1))
    mask = length(table) - 1
    positions = similar(keys, Int)
    @inbounds for (i, key) in enumerate(keys)
        slot = table_hash(key) % Int & mask
        while table[slot + 1] != 0 && !isequal(keys[table[slot + 1]], key)
            slot = (slot + 1) & mask
        end
        positions[i] = table[slot + 1] = table[slot + 1] == 0 ? i : table[slot + 1]
    end
    return positions
end

"`item` as a member of a `Set{T}`, which takes only what converts to something equal."
function as_key(::Type{T}, item::Any)::T where {T}
    item isa T && return item
    key = convert(T, item)
    return isequal(key, item) ? key : throw(Base.KeyTypeError(T, item))
end

"Those elements of `x` that a `Set{T}` could hold. The others are equal to none of its members."
function possible_keys(::Type{T}, x::AbstractArray) where {T}
    eltype(x) === T && return x
    is_key(item::Any) = try isequal(convert(T, item), item) catch; false end
    return collect_bounded(T, Iterators.filter(is_key, x), most_items(x))
end

"The elements of `arrays`, one after another, as members of a `Set{T}`."
function joined(::Type{T}, arrays::AbstractArray...) where {T}
    keys = map(x -> eltype(x) === T ? x : map(item -> as_key(T, item), x), arrays)
    return collect_bounded(T, Iterators.flatten(keys), sum(most_items, arrays))
end

"Each `items[i]` for which `keep(i)` holds."
kept(keep::Any, items::Vector{T}) where {T} = collect(T, @inbounds(items[i]) for i in eachindex(items) if keep(i))

"Each of `items` from position `from` on whose key has not come before."
function newcomers(items::Vector, keys::Vector = items; from::Int = 1)::Vector
    positions = first_positions(keys)
    return kept(i -> i >= from && @inbounds(positions[i]) == i, items)
end

@rule Base.unique(x::AbstractArray) = is_set_like(x) ? newcomers(joined(eltype(x), x)) : original(unique, x)
@rule Base.unique!(x::Vector) = has_run_time_items(x) ? copy!(x, newcomers(x)) : original(unique!, x)

is_set_like(x::AbstractArray)::Bool = !(x isa AbstractRange) && has_run_time_items(x)

@rule function Base.unique(f::Any, x::AbstractArray)
    K = Base.promote_op(f, eltype(x))
    isbitstype(K) && has_run_time_items(x) || return original(unique, f, x)
    items = joined(eltype(x), x)
    return newcomers(items, map!(f, similar(items, K), items))
end

@rule Base.allunique(x::AbstractArray) = is_set_like(x) ? length(unique(x)) == length(x) : original(allunique, x)

@rule function Base.union(x::AbstractArray, others::AbstractArray...)
    has_run_time_items(x, others...) || return original(union, x, others...)
    return newcomers(joined(Base.promote_eltype(x, others...), x, others...))
end

@rule function Base._shrink(shrink!::typeof(setdiff!), x::AbstractArray, others::Tuple{Vararg{AbstractArray}})
    has_run_time_items(x, others...) || return original(Base._shrink, shrink!, x, others)
    T = Base.promote_eltype(x, others...)
    removed = map(other -> possible_keys(T, other), others)
    return newcomers(joined(T, removed..., x); from = sum(length, removed; init = 0) + 1)
end

@rule function Base._shrink(shrink!::typeof(intersect!), x::AbstractArray, others::Tuple{Vararg{AbstractArray}})
    has_run_time_items(x, others...) || return original(Base._shrink, shrink!, x, others)
    T = Base.promote_eltype(x, others...)
    return foldl(map(other -> possible_keys(T, other), others); init = newcomers(joined(T, x))) do common, other
        positions = first_positions(joined(T, other, common))
        kept(i -> @inbounds(positions[length(other) + i]) <= length(other), common)
    end
end
