# Exceptions are Julia's own, and leave the arguments as Julia does.

struct TooLarge <: Exception
    index::Int
    value::Float64
end

thrown(f, args...) = try f(args...) catch exception; exception end

@testset "types and contents" begin
    @test agrees((x, i) -> x[i], rng -> (randn(rng, 4), rand(rng, 0:6)); seeds = 1:8)
    @test agrees((a, b) -> a .÷ b, rng -> (rand(rng, -9:9, 40), rand(rng, -30:30, 40)); seeds = 1:6)
    @test agrees(x -> Int8.(x), rng -> (rand(rng, -130:130, 40),); seeds = 1:6)

    function audit(x)
        for (i, v) in enumerate(x)
            v > 2 && throw(TooLarge(i, v))
            v < -2 && error("reading $i is $v")
        end
    end
    program = Offload.compile(audit, zeros(20))
    for x in ([zeros(11); 3.5; -4.0; zeros(7)], [zeros(4); -2.25; fill(9.0, 15)])
        @test thrown(program, x) == thrown(audit, x)
    end
    x = [ones(35); -2.0; -3.0; ones(3)]
    @test thrown(offload(v -> sqrt.(v)), x).val == -2.0
end

@testset "stores stop at the first throw" begin
    @test agrees(x -> x .= sqrt.(x), rng -> (2.2 .+ randn(rng, 60),); seeds = 1:6, exact = true)
    mark!(x, flag, i) = (x[1] = 0.0; x[i] = 1.0; flag[] = true)
    @test agrees(mark!, rng -> (randn(rng, 3), Ref(false), rand(rng, 1:6)); seeds = 1:6)
end

@testset "try, catch and finally" begin
    function safe_log(x, calls)
        try
            return log(x)
        catch exception
            exception isa DomainError && x > -1 || rethrow()
            return exception.val
        finally
            calls[] += 1
        end
    end
    @test agrees(safe_log, rng -> (2randn(rng), Ref(0)); seeds = 1:10)
    @test agrees(x -> sum(v -> safe_log(v, Ref(0)), x), rng -> (rand(rng, 20) .- 0.5,))
end

using Printf: @sprintf

@testset "a formatted message" begin
    program = Offload.compile(x -> x > 1 ? error(@sprintf("%.2f is too large", x)) : x, 0.0)
    @test program(0.5) == 0.5
    @test_throws "3.14 is too large" program(3.14159)
end

@testset "an exception holds no made-up elements" begin
    thrown(f, args...) = try f(args...) catch exception; exception end
    both(f, args...) = thrown(f, args...), thrown(offload(f), args...)
    x = [1.0:300;]
    for f in ((x, i) -> (2 .* x)[i[1]], (x, i) -> view(2 .* x, 1:5)[i[1]])
        want, got = both(f, x, [301])
        @test sprint(showerror, got) == sprint(showerror, want) && size(got.a) == size(want.a)
        @test_throws "no elements" got.a[1]
    end
    for f in ((x, i) -> x[i[1]], (x, i) -> view(x, 1:5)[i[1]], (x, i) -> (1:5)[i[1]])
        want, got = both(f, x, [301])
        @test got.a == want.a
    end
    want, got = both((x, i) -> i[1] > 0 ? abs(2 .* x) : 0.0, x, [1])
    @test got isa MethodError && got.args == want.args
    @test agrees(x -> (text = summary(x); push!(x, 1); (text, summary(x'), summary(fill(1)))), rng -> (rand(rng, 3),))
end
