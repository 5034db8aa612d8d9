"The least seconds that a call took each way. The peer's are NaN if it was not run."
struct Row
    case::Case
    native::Float64
    program::Float64
    offloaded::Float64
    saved::Float64
    peer::Float64
    agrees::Bool
end

const PEERS = Dict(:loops => "Numba", :arrays => "JAX", :orders => "NumPy or JAX")

is_gradient(kind::Symbol)::Bool = kind in (:gradients, :algebra_gradients)
name_of(case::Case)::String = rstrip(string(case.f), '!')

"In seconds. A longer call varies little, and is repeated less."
const LONG_CALL = 0.1

"A function that updates its arguments gets the same ones in each call."
function least_time(f::F, args::Tuple, mutates::Bool, seconds::Float64)::Float64 where {F}
    own, least, calls = deepcopy(args), Inf, 0
    GC.gc(false)
    deadline = time() + seconds
    while (calls += 1) <= (least < LONG_CALL ? 3 : 1) || time() < deadline
        mutates && foreach((to, from) -> to isa Array && copyto!(to, from), own, args)
        least = min(least, @elapsed Base.donotdelete(f(own...)))
    end
    return least
end

"Whether the gradient has the slope that native Julia's values show along one direction."
function has_slope(gradient::Array, f::Function, (x, rest...)::Tuple)::Bool
    direction = randn(Xoshiro(2), size(x)) .* 1e-7
    change = f(x + direction, rest...) - f(x - direction, rest...)
    return isapprox(change, 2 * sum(gradient .* direction); rtol = 2e-2)
end

"The peer's least time and the sum of its result."
function run_peer(python::String, case::Case, args::Tuple, seconds::Float64)::NTuple{2,Float64}
    return mktempdir() do folder
        file = joinpath(folder, "arguments.safetensors")
        Offload.save_safetensors(file, Dict(string(i) => x isa Array ? x : fill(x) for (i, x) in enumerate(args)))
        command = `$python $(joinpath(@__DIR__, "peer.py")) $(case.kind) $(name_of(case)) $file $seconds`
        Tuple(parse.(Float64, split(readchomp(command))))
    end
end

function measure(case::Case, python::String, seconds::Float64)::Row
    f, args = case.f, case.inputs(Xoshiro(1), case.size)
    mutates = endswith(string(f), '!')
    g = is_gradient(case.kind) ? (xs...) -> Offload.gradient(f, xs...; wrt = 1) : f
    compiled = Offload.compile(g, deepcopy(args)...)
    saved = mktempdir() do folder
        Offload.save(joinpath(folder, "program.offload"), compiled)
        Offload.load(joinpath(folder, "program.offload"))
    end
    offloaded(xs...) = @offload g(xs...)
    expected = f(deepcopy(args)...)
    is_right(result) = is_gradient(case.kind) ? has_slope(first(result), f, args) : isapprox(result, expected)
    agrees = all(way -> is_right(way(deepcopy(args)...)), (compiled, offloaded, saved))
    # Whatever follows native Julia meets BLAS's spinning threads and a cold allocator, so the order is also reversed.
    in_turn(ways::Tuple) = [least_time(way, args, mutates, seconds) for way in ways]
    times = min.(in_turn((f, compiled, offloaded, saved)), reverse(in_turn((saved, offloaded, compiled, f))))
    peer, total = isempty(python) || !haskey(PEERS, case.kind) ? (NaN, NaN) : run_peer(python, case, args, seconds)
    return Row(case, times..., peer, agrees && (isnan(peer) || isapprox(total, sum(Float64, expected); rtol = 1e-4)))
end
