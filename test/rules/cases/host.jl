# Strings, exceptions, printing, logging, and users' own rules.

using Printf

@case x -> (string("x = ", x), repr(x), @sprintf("%5.2f", x[1]), summary(x), summary(x[1])) (numbers(REALS, 2),)
@case x -> (join(x, ", "), Base.print_to_string(x[1]), Base.limitrepr(x)) (numbers(NUMBERS, 2),)
@case x -> join((2v for v in x), '-') (numbers(REALS, 3),)
@case (io, x) -> join(io, x, ", ") (IOBuffer(), numbers(REALS, 2)) refused = "printing to a buffer"
@case x -> (gensym("id"); 2x) (number(Int),)
@case () -> gensym("id") () refused = "gensym"
@case n -> Base.dims2string((n, 2)) (number(Int),)
@case (x, keep) -> x[keep] + x (numbers(REALS, 2), numbers(Bool, 2)) exact = true
@case x -> Core.Compiler.return_type(v -> v + x, Tuple{Int}) (number(NUMBERS),)
@case x -> (Base.tls_world_age() > 0, x) (number(Int),)
@case x -> try sqrt(x) catch; x < -1 ? rethrow() : rethrow(ArgumentError("small")) end (number(REALS),) exact = true

function printing(x, io)
    print(x[1], " ")
    println(x)
    x[1] > 0 && show(x)
    x[1] = 0
    print(io(), x[2])
    println(io(), x)
    show(io(), x)
    @printf(io(), "%.1f", x[2])
    return flush(io())
end

@case printing (numbers(REALS, 2), () -> stdout) prints = true
@case x -> (x > 1 && x < 1 && display(x); x) (number(REALS),)

for f in (print, println, show)
    @case (io, x) -> f(io, x) (IOBuffer(), number(REALS)) refused = "printing to a buffer"
end

@case x -> (@info "plain"; x > 0 && @warn "positive" x; @debug "quiet $x"; x) (number(REALS),) prints = true
@case x -> (@info "root" sqrt(x); x) (number(REALS),) prints = true

doubled(x; by = 2) = by * x
Offload.@rule doubled(x::Number; by = 2) = by == 2 ? Offload.original(doubled, x) : Offload.original(doubled, x; by)

@case (x, by) -> (doubled(x), doubled(x; by)) (number(NUMBERS), values_from(1:3)) exact = true

# Offload's own functions, called from compiled code.
squared(x) = x .* x

@case x -> Offload.gradient(x -> sum(squared, x), x) (numbers(FLOATS, 3),) reference = x -> (2x,)
@case x -> (Offload.stop_gradient(x), Offload.checkpoint(squared, x)) (numbers(NUMBERS, 3),) exact = true
@case x -> Offload.custom_gradient(squared, (dy, y, x) -> (2x .* dy,), x) (numbers(FLOATS, 3),) exact = true
@case x -> Offload.operate(sum, x; dims = 1) (numbers(NUMBERS, 3),)
@case x -> Offload.to_host(Offload.to_device(x)) (numbers(NUMBERS, 3),) exact = true

const WRAPPED = Offload.offload(doubled)

@case x -> (WRAPPED(x), WRAPPED(x; by = 3)) (numbers(REALS, 3),) exact = true

# The clock and other calls back to Julia, whose answers differ from one call to the next.
function timing(x)
    started = time_ns()
    sleep(0)
    x > 1 && x < 1 && (GC.gc(); @time(x); @timev(x))
    return time_ns() >= started, time() > 1e9, Libc.TmStruct(86400 * 40).month, displaysize(devnull)
end

@case x -> @allocations(abs(x)) (number(Int),) refused = "counting allocations"
@case x -> @allocated(abs(x)) (number(Int),) refused = "counting allocations"
@case timing (number(REALS),)
@case x -> Offload.in_julia(y -> big(y)^2 > 1, x; returns = Bool) (number(REALS),)

function bar(n)
    printstyled(lpad("#"^n, 5), rpad(n, 3); bold = true)
    printstyled(stdout, '%')
    return write(stdout, "\n")
end

@case bar (values_from(-1:4),) prints = true

spellings(n, base) = string(n; base), string(n; pad = 4, base = 16), bitstring(n), uppercase(lowercase(sprint(show, n)))

@case spellings (number(INTEGERS), values_from((2, 10, 36, -3, 1, 63)))

function looks_into(x, y)
    a, b = string(x), repr(y)
    return length(a), cmp(a, b), a == b, startswith(a, "-"), endswith(a, b), occursin(b, a)
end

@case x -> (repr("text/plain", x), sprint(Base.print_matrix, x)) (numbers(REALS, 2, 2),)
@case looks_into (number(INTEGERS), number(REALS))
@case x -> big(x) (number(Int),) refused = "`BigInt`"
@case () -> rounding(BigFloat) () refused = "`BigFloat`"
@case () -> precision(BigFloat) () refused = "`BigFloat`"

# With one host.
@case x -> (Offload.join_hosts(), Offload.allgather(x)) (numbers(NUMBERS, 3),) exact = true
