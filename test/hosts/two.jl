# Collectives and their derivatives. Each host works out what all the others have, and so what it should get.

include("support.jl")

const HOSTS = Offload.join_hosts()
const RANK, OTHER = HOSTS.rank, 1 - HOSTS.rank
@test HOSTS.count == 2

data(rank, T = Float64, dims = (3,)) = rand(Xoshiro(rank), T, dims)

# Every kind of value.
parts(rank) = (; a = data(rank, Float32, (2, 3)), b = (data(rank, ComplexF64), nothing), c = 3rank, d = zeros(0, 2))
narrow(rank) = (data(rank, Int8), data(rank, Bool), data(rank, Float16), rank == 1 ? NaN : 1.0)

function movements(x, small)
    other = 1 - Offload.join_hosts().rank
    return (allreduce(+, x), allgather(x.a), allgather(x.c), exchange(x; to = other, from = other), allreduce(+, small),
            allreduce(max, small), allreduce(-, x.a))
end

let (x, y) = parts.(0:1), (s, t) = narrow.(0:1)
    sums = (; a = x.a + y.a, b = (x.b[1] + y.b[1], nothing), c = 3, d = x.d)
    want = (sums, stack([x.a, y.a]), [0, 3], parts(OTHER), map(+, s, t), map((a, b) -> map(max, a, b), s, t), x.a - y.a)
    for got in (movements(parts(RANK), narrow(RANK)), whole(movements, parts(RANK), narrow(RANK)))
        @test isequal(got, want) && typeof(got) == typeof(want)
    end
end

# One host's compiled calls must match the other's native ones: each once, in order, and only on branches taken.
function in_order(x, rank, n)
    allreduce(+, x)
    allreduce(+, x)
    x[1] > 2 && allgather(x)
    total = 0.0
    for i in 1:n
        allgather(1)
        iseven(i) && (total += sum(allreduce(+, i .* x)))
    end
    wanted_by_one = allreduce(+, exp.(x * x' .* ones(3, 3, 1000)))
    got = rank == 0 ? exchange(x; to = 1, from = nothing) : exchange(2x; to = nothing, from = 0)
    return rank == 1 ? total + sum(wanted_by_one) + sum(got) : sum(got)
end

let want = in_order(data(RANK), RANK, 5)
    @test RANK == 1 || want == 0
    program = Offload.compile(in_order, data(RANK), RANK, 5; kernels = RANK == 0)
    for compiling in 0:1
        @test (RANK == compiling ? program : in_order)(data(RANK), RANK, 5) ≈ want
    end
end

# Each host gets the derivative of the sum of all hosts' results.
function coupled(x, rank, n)
    for _ in 1:n
        x = sin.(x .+ exchange(x; to = 1 - rank, from = 1 - rank) .^ 2)
    end
    y = Offload.checkpoint(x -> cos.(allreduce(+, x .^ 2)), x)
    z = allgather(x) * [1.0, 2.0] .* allreduce(max, x)
    return rank == 0 ? sum(exp.(y * y' .* ones(3, 3, 1000))) / 1000 : sum(z)
end

function derivatives(x, direction, rank, n)
    f(x) = coupled(x, rank, n)
    return Offload.gradient(f, x)[1], Offload.jvp(f, (x,), (direction,))[2]
end

let x = data(RANK), direction = data(RANK + 2)
    difference(v) = (coupled(x + 1e-6v, RANK, 4) - coupled(x - 1e-6v, RANK, 4)) / 2e-6
    slopes = [allreduce(+, difference((1:3 .== i) * (host == RANK))) for i in 1:3, host in 0:1]
    gradient, tangent = whole(derivatives, x, direction, RANK, 4)
    @test gradient ≈ slopes[:, RANK+1] rtol = 1e-6
    @test tangent ≈ difference(direction) rtol = 1e-6
end

let x = data(RANK), cubes(x) = sum(allreduce(+, x) .^ 3)
    @test Offload.hessian(cubes, x) ≈ [(i == j) * 24 * (data(0) + data(1))[i] for i in 1:3, j in 1:3]
end

@test trains_as_one(20)

# Hosts that disagree all get an error, and can go on.
@test_throws "host 0 is at a sum of f64[3], but host 1 is at a sum of f64[4]" allreduce(+, zeros(3 + RANK))
@test_throws "host 0 has `to = 1`, but host 1 has `from = nothing`" exchange(1; to = OTHER, from = nothing)
@test_throws "hosts 0 and 1 have compiled different programs" whole(x -> allreduce(+, x) + RANK, 1.5)
@test_throws "there is no host 2" exchange(1; to = 2, from = 0)

# A mesh over the chips of both.
let chips = Offload.devices(ENV["MOCK_TPU"]), mesh = Offload.Mesh(chips; data = 4)
    @test Offload.device(ENV["MOCK_TPU"]) == chips[1+2RANK]
    x, w = data(0, Float32, (3, 8)), data(1, Float32, (5, 3))
    sharded = to_device(x; sharding = Offload.Sharding(mesh, nothing, :data))
    y, total = whole((w, x) -> (w * x, sum(x)), w, sharded)
    @test Offload.bytes_per_device(y) == sizeof(w * x) ÷ 4
    @test to_host(y) ≈ w * x && total ≈ sum(x)
    @test_throws "compiled different programs" whole(x -> x .+ RANK, sharded)
    @test_throws "is not this host's" to_device(x; device = chips[1+2OTHER])
    @test_throws "communication among hosts on" Offload.compile(x -> allreduce(+, x), sharded)
    @test to_host(allreduce(+, to_device(x; device = chips[2+2RANK]))) == 2x
end

finish()
RANK == 0 && @test_throws "host 1 is at its end" allgather(1)
