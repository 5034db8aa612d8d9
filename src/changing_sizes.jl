# When a size keeps changing, the cache compiles for a range of sizes.

"So many sizes get an executable each, which suits a training set, its last batch and a test set."
const EXACT_SIZES = 3

"The effort that a range may take, which is about 10 s. Its calls are evaluated without summaries."
const RANGE_BUDGET = 30_000_000

"Each call copies an array of varying size, which for more elements than this soon costs more than compiling."
const MOST_PADDED = 2^24

"The range that holds a length: up to 8, up to 32, and then up to each power of two."
function rung(n::Int)::UnitRange{Int}
    n <= 8 && return min(n, 1):8
    return n <= 32 ? (9:32) : (nextpow(2, n) ÷ 2 + 1):nextpow(2, n)
end

"A dimension of an input: its length in a call, and those that each of some executables takes."
struct History
    path::String
    length::Int
    taken::Vector{UnitRange{Int}}
end

has_changed(history::History)::Bool = any(!=(history.length:history.length), history.taken)

"Each dimension of the inputs, and the executables that would suit the call but for those."
function histories(key::CacheKey, call::Vector{Any})::Tuple{Vector{History},Vector{Executable}}
    found, relatives = Dict{Tuple{String,Int},History}(), Executable[]
    for executable in cached(key)
        dimensions = is_current(executable.assumptions) ? compare_sizes(executable, call) : nothing
        dimensions === nothing && continue
        push!(relatives, executable)
        for (; path, number, taken, length) in dimensions
            push!(get!(() -> History(path, length, UnitRange{Int}[]), found, (path, number)).taken, taken)
        end
    end
    return History[found[place] for place in sort!(collect(keys(found)))], relatives
end

"""
The `VaryingDimension`s of the inputs that have changed. Dimensions that have always had one length are tied. If several
lengths change apart, each range starts at 1, or there would be an executable for each combination of rungs.
"""
function open_dimensions(all::Vector{History})::Vector{Any}
    changed = filter(has_changed, all)
    courses = unique((history.length, history.taken) for history in changed)
    function dimension(history::History)
        path, n, taken = history.path, history.length, history.taken
        tie = findfirst(==((n, taken)), courses)
        tie === nothing && return VaryingDimension(path, n, n, 0)
        length(courses) == 1 && return VaryingDimension(path, first(rung(n)), last(rung(n)), tie)
        return VaryingDimension(path, min(n, 1), last(rung(max(n, maximum(last, taken)))), tie)
    end
    return Any[dimension(history) for history in all if any(other -> other.path == history.path, changed)]
end

"The types of call whose sizes could not be left open, with the world in which that was found."
const STAYS_EXACT = Base.Lockable(Dict{CacheKey,UInt}())

"An executable for a range of sizes around the call's, if they keep changing and the function allows it."
function translate_for_range(key::CacheKey, call::Vector{Any})::Union{Executable,Nothing}
    length(cached(key)) >= EXACT_SIZES && call[1] !== operate || return nothing
    (@lock STAYS_EXACT get(STAYS_EXACT[], key, nothing)) == Base.get_world_counter() && return nothing
    all, relatives = histories(key, call)
    length(relatives) >= EXACT_SIZES && any(has_changed, all) || return nothing
    dimensions = open_dimensions(all)
    largest(path::String) = prod(Float64(other.most) for other in dimensions if other.path == path)
    any(dimension -> largest(dimension.path) > MOST_PADDED, dimensions) && return nothing
    try
        executable = translate(call, last(key), Assumptions(), Bill(RANGE_BUDGET), dimensions)
        # On an accelerator, a loop in place of an array operation can cost more than all the compiling.
        (executable.is_on_cpu || count_loops(executable) <= maximum(count_loops, relatives)) && return executable
    catch error
        error isa Union{CompileError,InternalError} || rethrow()
    end
    @lock STAYS_EXACT STAYS_EXACT[][key] = Base.get_world_counter()
    return nothing
end

count_loops(executable::Executable)::Int = count(operation -> operation.name === :while, operations(executable))
