# The executables that have been compiled on demand.

const CacheKey = Tuple{DataType,Options}

"The executables for each type of call and set of options, the last used first."
const CACHE = Base.Lockable(Dict{CacheKey,Vector{Executable}}())

"The most sizes or specialised values that one type of call keeps an executable for."
const CACHED_PER_SIGNATURE = 64

"With this many, the user is told what keeps changing."
const CACHED_BEFORE_WARNING = 8

cache_key(call::Vector{Any}, options::Options)::CacheKey = (typeof((call...,)), options)

cached(key::CacheKey)::Vector{Executable} = @lock CACHE get(Vector{Executable}, CACHE[], key)

"A hash of the sizes of the arrays that are easy to find in `x`."
function hash_sizes(seed::UInt, @nospecialize(x::Any))::UInt
    x isa OnDevice && return hash_sizes(seed, getfield(x, :contents)[1])
    x isa Array && return hash(size(x), seed)
    x isa Broadcast.Broadcasted && return hash_sizes(seed, x.args)
    for i in 1:(x isa Tuple ? min(nfields(x), MOST_ITEMS_HASHED) : 0)
        seed = hash_sizes(seed, getfield(x, i))
    end
    return seed
end

const MOST_ITEMS_HASHED = 8

"`executable => result` if one applies to the call. Otherwise why the last used does not, if there is any."
function try_cached(
    key::CacheKey, call::Vector{Any}, purpose::Purpose,
)::Union{Pair{Executable,Any},SignatureMismatch,Nothing}
    mismatch = nothing
    executables = cached(key)
    # A mismatch takes longer than a small program runs, so those that have had these sizes are tried first.
    sizes = length(executables) > 1 ? foldl(hash_sizes, call; init = UInt(1)) : UInt(0)
    for is_likely in (true, false), (position, executable) in enumerate(executables)
        ((@atomic executable.sizes) == sizes) == is_likely || continue
        is_current(executable.assumptions) && suits_logger(executable.assumptions) || continue
        outcome = try_run(executable, call, purpose)
        if outcome isa Some
            @atomic executable.sizes = sizes
            position > 1 && remember(key, executable)
            return Pair{Executable,Any}(executable, outcome.value)
        end
        mismatch = something(mismatch, outcome)
    end
    return mismatch
end

# A list is replaced and never changed, so a call can go through it without holding the lock.
function remember(key::CacheKey, executable::Executable)::Nothing
    stale = filter(other -> !is_current(other.assumptions), cached(key))
    @lock CACHE begin
        others = filter(other -> other !== executable && other ∉ stale, cached(key))
        CACHE[][key] = pushfirst!(first(others, CACHED_PER_SIGNATURE - 1), executable)
    end
    return nothing
end

"Run all of a call as one executable, which is compiled if need be."
function run_cached(call::Vector{Any}, options::Options, purpose::Purpose = CALL)
    key = cache_key(call, options)
    found = try_cached(key, call, purpose)
    found isa Pair && return last(found)
    describe, for_range = Base.Fix1(describe_change, call), translate_for_range(key, call)
    for_range === nothing || return run_new(describe, key, for_range, call, nothing, purpose)
    return run_new(describe, key, translate(call, options), call, found, purpose)
end

"Make a call again that an executable has given up on; see `Primitives.GaveUp`."
function run_thoroughly(call::Vector{Any}, options::Options, purpose::Purpose)
    return run_cached(Any[call_thoroughly, call[2], call[1], call[3:end]...], options, purpose)
end

call_thoroughly(f::Any, args::Any...; keywords...) = Primitives.thoroughly(() -> f(args...; keywords...))

function run_new(key::CacheKey, executable::Executable, call::Vector{Any}, mismatch::Union{SignatureMismatch,Nothing})
    return run_new(Base.Fix1(describe_change, call), key, executable, call, mismatch, CALL)
end

"Build an executable, keep it and run it. `describe` puts the `mismatch` that made it necessary in the user's terms."
function run_new(
    describe::Function, key::CacheKey, executable::Executable, call::Vector{Any},
    mismatch::Union{SignatureMismatch,Nothing}, purpose::Purpose,
)
    build(executable)
    remember(key, executable)
    mismatch === nothing || call[1] === operate || warn_if_recompiling(key, () -> describe(mismatch))
    outcome = try_run(executable, call, purpose)
    return outcome isa SignatureMismatch ? throw(outcome) : outcome.value
end

const WARNED = Base.Lockable(Set{Tuple{Symbol,CacheKey}}())

is_first_warning(topic::Symbol, key::CacheKey)::Bool = @lock WARNED !in!((topic, key), WARNED[])

function warn_if_recompiling(key::CacheKey, describe::Function)::Nothing
    length(cached(key)) >= CACHED_BEFORE_WARNING && is_first_warning(:recompiling, key) || return nothing
    @warn "Offload keeps compiling $(describe()).\nPad arrays to a few sizes, and keep what varies in arrays."
    return nothing
end

function describe_change(call::Vector{Any}, mismatch::SignatureMismatch)::String
    subject = mismatch.input === nothing ? "it" : name_in_call(call, mismatch.input)
    return "$(callee_name(call[1])): $subject $(mismatch.complaint)"
end

"An input, in the user's terms."
function name_in_call(call::Vector{Any}, path::InputPath)::String
    position, method = path.argument, called_method(call)
    (position === nothing || method === nothing || position + 1 > method.nargs - method.isva) && return string(path)
    name = Base.method_argnames(method)[position + 1]
    return Base.isidentifier(name) ? "`$name$(path.steps)` (argument $position)" : string(path)
end

function called_method(call::Vector{Any})::Union{Method,Nothing}
    found = find_method(unwrapped_type(Base.typesof(call[1], call[3:end]...)), nothing)
    return found === nothing ? nothing : found[1]
end
