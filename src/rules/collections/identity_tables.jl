# IdDict and IdSet, which Base hashes in C, by address. Here their Memory is a list that the evaluator searches, which
# also reads the tables that Base has made. The host hashes those that compiled code has made, if they are returned.

const IdentityTable = Union{IdDict,IdSet}

"What the last slot of an entry holds once it has been deleted."
struct Deleted end

entries(dict::IdDict)::Memory{Any} = dict.ht
entries(set::IdSet)::Memory{Any} = set.list

entry_width(::IdDict)::Int = 2
entry_width(::IdSet)::Int = 1

"The value of the entry at `i`, which for a set is its key, or `Deleted()` if there is none."
function stored(table::IdentityTable, i::Int)
    last = i + entry_width(table) - 1
    return i > 0 && isassigned(entries(table), last) ? entries(table)[last] : Deleted()
end

with_entry(use::Any, table::IdentityTable, key::Any) =
    Primitives.with_entry(use, entries(table), entry_width(table), key)

look_up(table::IdentityTable, key::Any) = with_entry(i -> stored(table, i), table, key)

function check_changeable(table::IdentityTable)::Nothing
    Primitives.is_input(table) || return nothing
    return refuse("changing an `IdDict` or `IdSet` that the compiled function did not make", "Change a `copy` of it.")
end

# On every path, since a table that had one of several lists would need all that follows done for each of them.
function enlarge!(table::IdentityTable)::Memory{Any}
    return Primitives.unconditionally() do
        old = entries(table)
        larger = copyto!(Memory{Any}(undef, max(4 * length(old), 32)), old)
        setfield!(table, table isa IdDict ? :ht : :list, larger)
    end
end

function insert_entry!(table::IdentityTable, key::Any, value::Any)
    check_changeable(table)
    with_entry(iszero, table, key) && enlarge!(table)
    with_entry(table, key) do i
        table.count += stored(table, i) isa Deleted
        isassigned(entries(table), i) || (entries(table)[i] = key)
        entries(table)[i + entry_width(table) - 1] = value
    end
    return table
end

function delete_entry!(table::IdentityTable, key::Any)
    return with_entry(table, key) do i
        value = stored(table, i)
        value isa Deleted && return value
        check_changeable(table)
        table.count -= 1
        entries(table)[i + entry_width(table) - 1] = Deleted()
        return value
    end
end

or_else(otherwise::Any, found::Any) = found isa Deleted ? otherwise() : found

@rule Base.get(dict::IdDict, key::Any, default::Any) = or_else(() -> default, look_up(dict, key))
@rule Base.get(make::Base.Callable, dict::IdDict, key::Any) = or_else(make, look_up(dict, key))
@rule Base.getindex(dict::IdDict, key::Any) = or_else(() -> throw(KeyError(key)), look_up(dict, key))
@rule Base.get!(dict::IdDict, key::Any, default::Any) = get!(() -> default, dict, key)
@rule Base.pop!(dict::IdDict, key::Any, default::Any) = or_else(() -> default, delete_entry!(dict, key))

@rule function Base.get!(make::Base.Callable, dict::IdDict{K,V}, key::Any) where {K,V}
    return or_else(() -> (dict[key] = convert(V, make())), look_up(dict, key))
end

@rule function Base.setindex!(dict::IdDict{K,V}, value::Any, key::Any) where {K,V}
    key isa K || throw(Base.KeyTypeError(K, key))
    return insert_entry!(dict, key, convert(V, value)::V)
end

@rule Base.haskey(set::IdSet, key::Any) = !(look_up(set, key) isa Deleted)
@rule Base.push!(set::IdSet, key::Any) = insert_entry!(set, key, key)
@rule Base._pop!(set::IdSet, key::Any) = delete_entry!(set, key) isa Deleted ? -1 : 0

@rule Base.sizehint!(dict::IdDict, ::Any) = dict

@rule function Base.empty!(table::IdentityTable)
    check_changeable(table)
    setfield!(table, table isa IdDict ? :ht : :list, Memory{Any}(undef, 32))
    table.count = 0
    return table
end

@rule function Base.iterate(table::IdentityTable, from::Int...)
    for i in get(from, 1, 1):entry_width(table):length(entries(table))
        value = stored(table, i)
        value isa Deleted && continue
        return (table isa IdDict ? eltype(table)(entries(table)[i], value) : value), i + entry_width(table)
    end
    return nothing
end

"Make a table that compiled code has built into one that Base can search. It runs on the host."
function rehash!(@nospecialize(table::IdentityTable))
    # One that contains itself is met again before it is whole.
    all(i -> isdefined(table, i), 1:nfields(table)) || return table
    hashed = typeof(table)()
    for i in 1:entry_width(table):length(entries(table))
        value = stored(table, i)
        value isa Deleted && continue
        table isa IdDict ? setindex!(hashed, value, entries(table)[i]) : push!(hashed, value)
    end
    foreach(i -> setfield!(table, i, getfield(hashed, i)), 1:nfields(table))
    return table
end
