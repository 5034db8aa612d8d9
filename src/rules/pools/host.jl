# Pools on the host: packing an input's objects before a run, and making objects afterwards.

# Lengths are rounded up, so that one program takes inputs whose objects differ in size.
rounded(n::Int)::Int = n == 0 ? 0 : nextpow(2, n)

"`f` of each assigned item, as a Memory of `F`s. The others get `absent`, if that is given."
function map_assigned(f::G, ::Type{F}, items::AbstractVector, absent::F...)::Memory{F} where {G,F}
    mapped = Memory{F}(undef, rounded(length(items)))
    isempty(absent) || fill!(mapped, absent[1])
    @inbounds for i in eachindex(items)
        isassigned(items, i) && (mapped[i] = f(items[i]))
    end
    return mapped
end

function pack_fields(items::AbstractVector{T})::Tuple where {T}
    return ntuple(k -> pack(map_assigned(x -> getfield(x, k), fieldtype(T, k), items)), Val(fieldcount(T)))
end

"The column of `items`. That of plain data holds `items` itself."
function pack(items::AbstractVector{T})::Column where {T}
    isbitstype(T) && return Plain(items)
    if !ismutabletype(T)
        fields = pack_fields(items)
        return Records{T,typeof(fields)}(fields, Plain(map_assigned(Returns(true), Bool, items, false)))
    end
    objects = sizehint!(T[], length(items))
    numbers = map_assigned(x -> length(push!(objects, x)), Int, items, 0)
    is_alike = T <: Array && allequal(size, objects)
    shape = isempty(objects) ? nothing : is_alike ? Val(size(objects[1])) : missing
    return Objects{T}(Plain(numbers), pack_pool(objects), shape)
end

pack_pool(objects::Vector{T}) where {T} = Pool{T}(pack_fields(objects), nothing, length(objects), 0, objects)

function pack_pool(arrays::Vector{Array{E,N}}) where {E,N}
    offsets, sizes, shares = map(F -> Memory{F}(undef, rounded(length(arrays))), column_types(Array{E,N}))
    return pack_arrays!(offsets, sizes, shares, arrays)
end

function pack_arrays!(offsets::Memory, sizes::Memory, shares::Memory, arrays::Vector{T})::Pool where {T<:Array}
    items = Memory{eltype(T)}(undef, rounded(sum(length, arrays; init = 0)))
    used = 0
    @inbounds for (k, array) in enumerate(arrays)
        offsets[k], sizes[k], shares[k] = used, size(array), (used, used + length(array))
        for i in eachindex(array)
            isassigned(array, i) && (items[used + i] = array[i])
        end
        used += length(array)
    end
    return Pool{T}(map(Plain, (offsets, sizes, shares)), pack(items), length(arrays), used, arrays)
end

"Call `f` for each pool that a column reaches."
each_pool(::Any, ::Union{Plain,Nothing}) = nothing
each_pool(f::Any, column::Records) = foreach(field -> each_pool(f, field), column.fields)
each_pool(f::Any, column::Objects) = each_pool(f, column.pool)
each_pool(f::Any, pool::Pool) = (f(pool); foreach(part -> each_pool(f, part), (pool.fields..., pool.items)))

"All the mutable objects that have been packed into a column."
function packed_objects(column::Column)::Vector{Any}
    found = Any[]
    each_pool(pool -> append!(found, pool.objects[]), column)
    return found
end

function host_objects(pool::Pool{T})::Vector{T} where {T}
    pool.objects[] === nothing && (pool.objects[] = T[])
    return resize!(pool.objects[]::Vector{T}, pool.count)
end

function host_object(::Type{T}, (; pool, number)::Home)::T where {T}
    objects = host_objects(pool)
    isassigned(objects, number) && return objects[number]
    T <: Array || return objects[number] = instance(T, map(field -> item(host_object, field, number), pool.fields)...)
    return objects[number] = refresh!(T(undef, pool.fields[SIZES].items[number]), pool, number)
end

"Give an object the contents that it has in a pool. Only what differs is written."
function refresh!(object::T, pool::Pool{T}, number::Int)::T where {T}
    ntuple(Val(fieldcount(T))) do k
        field = item(host_object, pool.fields[k], number)
        field === getfield(object, k) || setfield!(object, k, field)
    end
    return object
end

function refresh!(array::T, pool::Pool{T}, number::Int)::T where {T<:Array}
    array isa Vector && resize!(array, only(pool.fields[SIZES].items[number]))
    return copy_items!(array, pool.items, pool.fields[OFFSETS].items[number])
end

function copy_items!(dest::AbstractArray, column::Column, offset::Int)
    @inbounds for i in eachindex(dest)
        has_item(column, offset + i) || continue
        new = item(host_object, column, offset + i)
        isassigned(dest, i) && dest[i] === new || (dest[i] = new)
    end
    return dest
end

function refresh_all!(pool::Pool)::Nothing
    objects = host_objects(pool)
    return foreach(k -> isassigned(objects, k) && refresh!(objects[k], pool, k), eachindex(objects))
end

# What the core calls.

from_home(T::Type, home::Home) = host_object(T, home)
from_home(M::Type{<:Memory}, outline::Int) = M(undef, outline)

function from_home(M::Type{<:Memory}, column::Column)
    each_pool(refresh_all!, column)
    return copy_items!(M(undef, column_length(column)), column, 0)
end

link_home(object::Any, home::Home) = host_objects(home.pool)[home.number] = object
refresh_from_home(object::Any, home::Home) = refresh!(object, home.pool, home.number)
