# Comparing a gradient with central differences, along a random direction for each array or number.

"An array of floats or one float among the arguments, the fields and indices that lead to it, and its gradient."
struct Leaf
    place::String
    route::Vector{Int}
    value::Any
    gradient::Any
end

"Each costs four native calls, so of more than this many, only some are tried, evenly spread."
const MOST_LEAVES = 64

function find_leaves!(leaves::Vector{Leaf}, leaf::Leaf, seen::IdSet{Any})::Nothing
    (; place, route, value, gradient) = leaf
    if value isa Inexact || (value isa Array && isconcretetype(eltype(value)) && eltype(value) <: Inexact)
        slope = something(gradient, zero(value))
        # The entries of an array that occurs twice sum to its gradient.
        twin = value isa Array ? findfirst(other -> other.value === value, leaves) : nothing
        twin === nothing ? push!(leaves, Leaf(place, route, value, slope)) :
        (leaves[twin] = Leaf(leaves[twin].place, leaves[twin].route, value, leaves[twin].gradient + slope))
    elseif !(value isa Opaque || value in seen || gradient === nothing)
        ismutable(value) && push!(seen, value)
        # Other arrays, and dictionaries, have gradients of another form than their fields.
        value isa Array || gradient isa Union{Tuple,NamedTuple} || return nothing
        for i in 1:(value isa Array ? length(value) : nfields(value))
            suffix = value isa Array ? "[$i]" : field_suffix(value, i)
            has_part(value, i) || continue
            find_leaves!(leaves, Leaf(place * suffix, [route; i], part_of(value, i), gradient[i]), seen)
        end
    end
    return nothing
end

has_part(@nospecialize(x::Any), i::Int)::Bool = x isa Array ? isassigned(x, i) : isdefined(x, i)
part_of(@nospecialize(x::Any), i::Int) = x isa Array ? x[i] : getfield(x, i)

"`x` with `step` added at the end of `route`. What is mutable on the way is changed."
function shifted(@nospecialize(x::Any), route::Vector{Int}, @nospecialize(step::Any))
    isempty(route) && return x isa Array ? (x .+= step) : x + step
    i = first(route)
    part = shifted(part_of(x, i), route[2:end], step)
    if ismutable(x)
        x isa Array ? (x[i] = part) : store(x, i, part)
        return x
    end
    fields = Any[j == i ? part : getfield(x, j) for j in 1:nfields(x)]
    return new_struct(typeof(x), fields)
end

function compare_gradients(
    call::Tuple, native::AbstractFloat, globals::GlobalState, options::Options,
)::Union{Difference,String}
    f, keywords, args... = call
    loss(f::Any, keywords::NamedTuple, args::Any...) = value_and_gradient((args...) -> f(args...; keywords...), args...)
    differentiated(call::Any...) = run_cached(call_vector(loss, (;), call), options)
    value, gradients = try
        restoring(() -> differentiated(copy_of(call)...), globals)
    catch error
        return error isa CompileError ? headline(error) : rethrow()
    end
    # Layers such as BatchNorm compute something else while they are being differentiated.
    has_modes = !isapprox(value, native; rtol = 100 * eps(typeof(value)))
    evaluate = has_modes ? first ∘ differentiated : enter
    leaves = Leaf[]
    for (i, (argument, slope)) in enumerate(zip(args, gradients))
        find_leaves!(leaves, Leaf("(argument $i)", [i + 2], argument, slope), IdSet{Any}())
    end
    filter!(leaf -> !isempty(leaf.value), leaves)
    isempty(leaves) && return "the arguments hold no floats"
    tried = leaves[1:cld(length(leaves), MOST_LEAVES):end]
    return mapreduce(leaf -> compare_slopes(evaluate, call, globals, leaf), worse, tried)
end

function compare_slopes(evaluate::Function, call::Tuple, globals::GlobalState, leaf::Leaf)::Difference
    T = eltype(leaf.value)
    rng = Random.Xoshiro(1)
    direction = leaf.value isa Array ? randn(rng, T, size(leaf.value)) : T <: Real ? one(T) : randn(rng, T)
    function at(h::Real)
        result = outcome_of(evaluate, shifted(copy_of(call), leaf.route, h * direction), globals).result
        return result isa AbstractFloat ? result : NaN
    end
    h = cbrt(eps(real(T))) * max(maximum(abs, leaf.value), real(T)(0.01))
    values = map(at, (h, -h, h / 2, -h / 2))
    coarse, fine = (Float64(values[1]) - values[2]) / 2h, (Float64(values[3]) - values[4]) / h
    isfinite(coarse) && isfinite(fine) || return NO_DIFFERENCE  # at the edge of the domain
    slope = Float64(real(sum(conj.(direction) .* leaf.gradient)))
    scale = max(abs(fine), abs(slope), floatmin())
    # Rounding, and the curvature or kinks that make the two differences disagree.
    noise = 16 * eps(maximum(abs, values)) / h + 4 * abs(coarse - fine)
    gap = isfinite(slope) ? abs(slope - fine) / scale : Inf
    return Difference(leaf.place, gap, cbrt(eps(real(T))) + noise / scale, fine, slope)
end
