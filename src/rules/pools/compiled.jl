# Pools in compiled code. The evaluator calls these for an object that has a home.

function new_pool(::Type{T})::Pool where {T}
    items = T <: Array ? new_column(eltype(T), 0) : nothing
    return Pool{T}(map(F -> new_column(F, 0), column_types(T)), items, 0, 0, nothing)
end

function new_column(::Type{T}, n::Int)::Column where {T}
    isbitstype(T) && return Plain(roomy_memory(T, n))
    cleared(E::Type) = Plain(fill!(roomy_memory(E, n), zero(E)))
    ismutabletype(T) && return Objects{T}(cleared(Int), Primitives.pool(T), nothing)
    fields = map(F -> new_column(F, n), fieldtypes(T))
    return Records{T,typeof(fields)}(fields, cleared(Bool))
end

resize_column!(column::Plain, n::Int)::Nothing = resize_memory!(column.items, n)
resize_column!(column::Objects, n::Int)::Nothing = resize_cleared!(column.numbers, n)

function resize_column!(column::Records, n::Int)::Nothing
    foreach(field -> resize_column!(field, n), column.fields)
    return resize_cleared!(column.is_assigned, n)
end

function resize_cleared!(column::Plain{T}, n::Int)::Nothing where {T}
    done = column_length(column)
    resize_column!(column, n)
    while done < n
        @inbounds column.items[done += 1] = zero(T)
    end
    return nothing
end

# A packed column may be longer than it need be.
reach!(column::Column, n::Int)::Nothing = resize_column!(column, max(n, column_length(column)))

load_item(column::Column, i::Int) = has_item(column, i) ? item(Primitives.stand_for, column, i) : throw(UndefRefError())

store_item!(column::Plain, i::Int, x::Any)::Nothing = (@inbounds column.items[i] = x; nothing)

function store_item!(column::Records, i::Int, x::Any)::Nothing
    ntuple(k -> store_item!(column.fields[k], i, getfield(x, k)), Val(nfields(x)))
    return store_item!(column.is_assigned, i, true)
end

function store_item!(column::Objects, i::Int, x::Any)::Nothing
    home = Primitives.home(x)
    home === nothing && (home = move_in!(column.pool, x))
    if home.pool !== column.pool
        is_certain(column.shape === nothing) || refuse(
            "mixing an input's objects with others, in vectors that grow or that are indexed by run-time data",
            "Store a `copy` of each.",
        )
        column.pool = home.pool
    end
    column.shape = column.shape === nothing || column.shape === home.shape ? home.shape : missing
    return store_item!(column.numbers, i, home.number)
end

function move_in!(pool::Pool, x::Any)::Home
    fields = x isa Array ? move_elements!(pool, x.ref, size(x), 0, length(x)) : ntuple(k -> getfield(x, k), nfields(x))
    shape = x isa Array && is_static(size(x)) ? Val(size(x)) : missing
    return Primitives.set_home!(x, Home(pool, add_object!(pool, fields), shape))
end

"Returns its number."
function add_object!(pool::Pool, fields::Tuple)::Int
    number = pool.count += 1
    map((column, field) -> (reach!(column, number); store_item!(column, number, field)), pool.fields, fields)
    return number
end

"The fields of an Array that has a new share of the items, and `front` free places in that."
function new_share!(pool::Pool, dims::Dims, front::Int, share::Int)::Tuple
    start = pool.used
    reach!(pool.items, pool.used += share)
    return start + front, dims, (start, start + share)
end

"The same, with a copy of some elements there."
function move_elements!(pool::Pool, elements::MemoryRef, dims::Dims, front::Int, share::Int)::Tuple
    fields = new_share!(pool, dims, front, share)
    unsafe_copyto!(items_from(pool, fields[OFFSETS]), elements, prod(dims))
    return fields
end

function pooled_array(A::Type{<:Array}, dims::Dims)::A
    pool = Primitives.pool(A)
    return Primitives.stand_for(A, Home(pool, add_object!(pool, new_share!(pool, dims, 0, prod(dims))), missing))
end

"`x` itself. If it is an Array that can, it has moved into a pool, and its size is no longer static."
function as_pooled(x::T)::T where {T}
    T <: Array && has_columns(T) || return x
    home = @something Primitives.home(x) move_in!(Primitives.pool(T), x)
    return Primitives.stand_for(T, Home(home.pool, home.number, missing))
end

items_from(pool::Pool, offset::Int) = shifted(memoryref(memory_of(pool.items)), offset)

memory_of(column::Plain) = column.items
memory_of(column::Column{T}) where {T} = Primitives.stand_for(Memory{T}, column)

entry(home::Home, k::Int) = item(Primitives.stand_for, home.pool.fields[k], home.number)
set_entry!(home::Home, k::Int, value::Any)::Nothing = store_item!(home.pool.fields[k], home.number, value)

load_field(home::Home, k::Int) = entry(home, k)
store_field!(home::Home, k::Int, value::Any)::Nothing = set_entry!(home, k, value)

function load_field(home::Home{<:Pool{<:Array}}, k::Int)
    k == OFFSETS && return items_from(home.pool, entry(home, OFFSETS))
    return home.shape isa Val && is_certain(home.pool.is_resized === Val(false)) ? value_of(home.shape) : entry(home, k)
end

value_of(::Val{x}) where {x} = x

function store_field!(home::Home{<:Pool{<:Array}}, k::Int, value::Any)::Nothing
    home.pool.is_resized = Val(true)
    return set_entry!(home, k, k == OFFSETS ? Core.memoryrefoffset(value) - 1 : value)
end

"As `make_way!`. A vector that outgrows its share moves to one of twice the size."
function make_way_in_pool!(home::Home, front::Int, back::Int)::Nothing
    offset, (n,), (low, high) = entry(home, OFFSETS), entry(home, SIZES), entry(home, SHARES)
    (offset - front >= low) & (offset + n + back <= high) && return nothing
    spare = max(n, 4)
    before = front > 0 ? front + spare >> 1 : 0
    moved = move_elements!(home.pool, items_from(home.pool, offset), (n,), before, front + n + back + spare)
    set_entry!(home, OFFSETS, moved[OFFSETS])
    return set_entry!(home, SHARES, moved[SHARES])
end

is_same_home(a::Home, b::Home)::Bool = a.pool === b.pool && a.number == b.number
is_same_home(a::Any, b::Any)::Bool = a === b
