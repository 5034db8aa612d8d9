# How a run-time number of objects is held in arrays of plain data; see core/eval/heap/homes.h.

"Any number of items of type `T`."
abstract type Column{T} end

mutable struct Plain{T} <: Column{T}
    items::Memory{T}
end

"Of immutable objects: a column for each field."
struct Records{T,C<:Tuple} <: Column{T}
    fields::C
    is_assigned::Plain{Bool}
end

"""
Of mutable objects, by their numbers in a pool, or 0. The `shape` is `nothing` while there are none. After that it is
the `Val` of their size if they are arrays that all have the same static one, and otherwise `missing`.
"""
mutable struct Objects{T} <: Column{T}
    const numbers::Plain{Int}
    pool::Any
    shape::Any
end

"The `count` mutable objects of type `T` that have moved here."
mutable struct Pool{T,C<:Tuple,I<:Union{Column,Nothing}}
    const fields::C  # a column for each; for an Array its offset among the items, its size, and its share of the items
    const items::I  # the elements of all Arrays
    count::Int
    used::Int  # of the items
    is_resized::Val  # whether any Array has changed its size here
    const objects::Base.RefValue{Any}  # on the host, a vector of those that exist there
end

function Pool{T}(fields::Tuple, items::Union{Column,Nothing}, count::Int, used::Int, objects::Any) where {T}
    return Pool{T,typeof(fields),typeof(items)}(fields, items, count, used, Val(false), Ref{Any}(objects))
end

"Where an object is. Its `shape` is as in `Objects`."
struct Home{P<:Pool,S}
    pool::P
    number::Int
    shape::S
end

const OFFSETS, SIZES, SHARES = 1, 2, 3

column_types(::Type{<:Array{<:Any,N}}) where {N} = (Int, Dims{N}, NTuple{2,Int})
column_types(T::Type) = fieldtypes(T)

"Whether a `T` is made of plain data, Arrays and structs, with concrete types and no cycle among those."
Base.@assume_effects :foldable function has_columns(@nospecialize(T::Type), @nospecialize(within::Type...))::Bool
    isbitstype(T) && return true
    isconcretetype(T) && isstructtype(T) && T ∉ within || return false
    T <: Array && return has_columns(eltype(T), T, within...)
    is_whole = fieldcount(T) > 0 && T.name.n_uninitialized == 0 && !(T <: GenericMemory)
    return is_whole && !any(i -> Base.isfieldatomic(T, i), 1:fieldcount(T)) &&
           all(F -> has_columns(F, T, within...), fieldtypes(T))
end

column_length(column::Plain)::Int = length(column.items)
column_length(column::Records)::Int = column_length(column.is_assigned)
column_length(column::Objects)::Int = column_length(column.numbers)
column_length(outline::Int)::Int = outline

has_item(::Plain, ::Int)::Bool = true
has_item(column::Records, i::Int)::Bool = @inbounds column.is_assigned.items[i]
has_item(column::Objects, i::Int)::Bool = @inbounds column.numbers.items[i] != 0

"Item `i`, in which each mutable object is `object_at` of its type and its home."
item(::Any, column::Plain, i::Int) = @inbounds column.items[i]

function item(object_at::F, column::Records{T}, i::Int) where {F,T}
    return instance(T, map(field -> item(object_at, field, i), column.fields)...)
end

function item(object_at::F, column::Objects{T}, i::Int) where {F,T}
    column.shape === nothing && throw(UndefRefError())
    return object_at(T, Home(column.pool, @inbounds(column.numbers.items[i]), column.shape))
end
