# A call writes only what its code wrote, so that threads can share an object and an input can be read-only.

using Mmap

loaded(program) = (path = tempname(); Offload.save(path, program); Offload.load(path))

"`x` in read-only memory, where any store throws."
function read_only(x::Array)
    path = tempname()
    write(path, x)
    return open(file -> mmap(file, typeof(x), size(x)), path)
end

function running_sum!(x)
    for i in 2:length(x)
        x[i] += x[i - 1]
    end
end

function raise_column!(A, j)
    for i in axes(A, 1)
        A[i, j] += i
    end
end

function search_and_count!(A, j)
    i = 1
    while i <= size(A, 1) && A[i, j] > 0
        A[i, j] > 2 && (A[1, j] += 1)
        i += 1
    end
end

function flag_column!(B, j)
    for k in axes(B, 2), i in axes(B, 1)
        k == j && (B[i, k] = true)
    end
end

# Only one share takes any steps, and they leave a border.
function step_inside!(A, j)
    for _ in 1:(j == 2 ? 3 : 0), i in 3:(size(A, 1) - 1)
        A[i, 2] += i
    end
    j == 2 || (A[1, j] += 1)
    return nothing
end

const SHARES = 8

# Each has a function that changes share `j` of a matrix with `SHARES` columns, and a way to make an element.
const UPDATES = (
    column = ((A, j) -> (c = view(A, :, j); c .= sqrt.(c .+ 1); nothing), Float64),
    rows = ((A, j) -> (R = reshape(A, SHARES, :); R[j, :] .+= j; nothing), Float32),
    range = ((A, j) -> (n = size(A, 1); A[((j - 1) * n + 1):(j * n)] .*= 2; nothing), Int),
    indices = ((A, j) -> (A[[j + SHARES * (i - 1) for i in axes(A, 1)]] .+= Int16(3); nothing), Int16),
    element = ((A, j) -> (A[2, j] += 1; nothing), UInt8),
    fixed_element = ((A, j) -> (j == 1 && (A[1] += 1); j == 2 && (A[end] += 1); nothing), Float64),
    raised_loop = (raise_column!, ComplexF64),
    steps = (step_inside!, Float32),
    sequential_loop = ((A, j) -> running_sum!(view(A, :, j)), Int),
    promoted_element = (search_and_count!, Int),
    flags = (flag_column!, iseven),
    whole_if = ((A, j) -> (j == 1 && (A[:, 1] .= 7); j > SHARES && fill!(A, 0); nothing), Float64),
    padded = ((A, j) -> (map!(p -> (p[1], p[2] + 1), view(A, :, j), view(A, :, j)); nothing), k -> (Int8(k), 0.5k)),
    bytes = ((A, j) -> (b = reinterpret(UInt8, vec(A)); b[j] += 0x01; nothing), UInt64),
    scatter = ((A, j) -> (Ops.scatter!(+, vec(A), [1.0, 2.0], [j, j + SHARES]); nothing), Float64),
)

"Whether calls on all shares at once, several times over, leave what Julia's do."
function keeps_all_writes(call, f, A; move = identity, rounds = 12)
    want, got = deepcopy(A), move(deepcopy(A))
    foreach(_ -> foreach(j -> f(want, j), 1:SHARES), 1:rounds)
    foreach(wait, [Threads.@spawn foreach(_ -> call(got, j), 1:rounds) for j in 1:SHARES])
    return same(want, to_host(got); exact = true)
end

# Small arrays are compared with a copy, and large ones have their stores tracked.
@testset "threads with their own $name, $n rows" for (name, (f, element)) in pairs(UPDATES), n in (5, 1100)
    A = map(element, rand(Xoshiro(1), 1:5, n, SHARES))
    program = Offload.compile(f, A, 1)
    @test keeps_all_writes(program, f, A)
    @test keeps_all_writes(loaded(program), f, A)
    @test keeps_all_writes(program, f, A; move = to_device)
end

# From 4 MiB, several threads copy an array and its changes.
@testset "an array of $n bytes" for n in (2^22 - 8, 2^22 + 8 * 131)
    function in_stretches!(x)
        for i in 2:length(x)
            (i ÷ 5000 % 3 == 0 || i ÷ 5000 % 3 == 1 && x[i] > 0.5) && (x[i] += x[i - 1] / 2)
        end
    end
    for f in (in_stretches!, x -> x .+= 1, x -> x[x .> 0.5] .= 0, x -> 2x)
        @test agrees(f, rng -> (rand(rng, n ÷ 8),); seeds = 1:2)
    end
end

@testset "the steps of a stencil leave a border of $border" for border in (2, 3)
    function steps!(A, steps)
        for _ in 1:steps, j in 2:29, i in (1 + border):(300 - border)
            A[i, j] += i
        end
    end
    @test agrees(steps!, rng -> (rand(rng, 300, 30), rand(rng, 0:2)); seeds = 1:8)
end

@testset "views as arguments, whole and in sections" begin
    relax!(v) = (v .= sqrt.(v .+ 1); nothing)
    in_sections!(v) = (relax!(v); ccall(:getpid, Cint, ()); relax!(v))
    A = rand(Xoshiro(1), 1104, SHARES)
    for f in (relax!, in_sections!), share in ((A, j) -> view(A, :, j), (A, j) -> view(A, j:SHARES:1104, :))
        @test keeps_all_writes((A, j) -> offload(f)(share(A, j)), (A, j) -> f(share(A, j)), A)
    end
end

@testset "a program for the device's array, called with the host's" begin
    A = rand(Xoshiro(1), 1100, SHARES)
    program = Offload.compile(raise_column!, to_device(A), 1)
    @test keeps_all_writes(program, raise_column!, A)
    @test keeps_all_writes(program, raise_column!, A; move = to_device)
end

@testset "a host array that a program on several devices updates" begin
    mesh = Offload.Mesh(Offload.devices("cpu"; count = 2); data = 2)
    A, x = rand(Xoshiro(1), 1100, SHARES), rand(Xoshiro(2), 1100)
    d = to_device(x; sharding = Offload.Sharding(mesh, :data))
    for f in ((A, x, j) -> (A[:, j] .+= x; nothing), (A, x, j) -> (A[x .> 0.5, j] .= j; nothing))
        want, got = copy(A), copy(A)
        f(want, x, 3), offload(f)(got, d, 3)
        @test got == want
    end
end

mutable struct Counters
    a::Int
    b::Float64
    c::Union{Nothing,Int}
end

@testset "threads with their own fields and boxed elements" begin
    count!(s, j) = (j == 1 ? (s.a += 1) : j == 2 ? (s.b += 1) : j == 3 && (s.c += 1); nothing)
    for (f, object) in (
        (count!, Counters(0, 0, 0)), ((v, j) -> (v[j] += 1; nothing), Any[0 for _ in 1:SHARES]),
        ((v, j) -> (v[j] += 1; nothing), zeros(Union{Missing,Int}, SHARES)),
    )
        program = Offload.compile(f, object, 1)
        @test keeps_all_writes(program, f, object; rounds = 200)
        @test keeps_all_writes(loaded(program), f, object; rounds = 200)
    end
end

function clip!(x)
    for i in eachindex(x)
        x[i] < 0 && (x[i] = 0)
    end
end

@testset "a read-only input that is not written, of $n elements" for n in (7, 5000)
    padded = collect(reinterpret(Tuple{Int8,Int}, ones(Int, 2n)))
    GC.@preserve padded unsafe_store!(Ptr{UInt8}(pointer(padded)), 0xff, 2)
    for (f, x) in (
        (x -> (any(isnan, x) && (x .= ifelse.(isnan.(x), 0.0, x)); sum(x)), ones(n)),
        (clip!, ones(Int, n)),
        (x -> (x[x .< 0] .= 0; nothing), ones(Float32, n)),
        (x -> (x .= sqrt.(.-x); nothing), ones(n)),
        (x -> (i = 1; while x[i] > 1; x[i + 1] += x[i]; i += 1; end), ones(n)),
        (x -> (Ops.scatter!(+, x, x[1:2], [0, -1]); nothing), ones(n)),
        (x -> (x[1] > 1 && sort!(x); nothing), ones(n)),
        (x -> (i = 1; while x[i][2] > 1; x[i + 1] = x[i]; i += 1; end), padded),
    )
        program, want = Offload.compile(f, x), outcome(f, (x,))
        @test same(want, outcome(program, (read_only(x),)))
        @test same(want, outcome(loaded(program), (read_only(x),)))
    end
end

@testset "every written element arrives, of $n" for n in (512, 513, 3000)
    data(rng) = (x = rand(rng, n); rand(rng, Bool) && (x[rand(rng, (1, n ÷ 2, n))] = -1); (x, rand(rng, 0:3)))
    for f in (
        (x, k) -> x .= sqrt.(x),
        (x, k) -> (k > 1 && (x .= 2); x[k + 1] = 5),
        (x, k) -> foreach(i -> x[i] > 0.5 && (x[i] = log(x[i + k])), 1:(n - 3)),
        (x, k) -> foreach(_ -> x .= x .+ circshift(x, 1), 1:k),
        (x, k) -> foreach(i -> x[i * (k + 1)] = i, (1, 2, 3, 5, 8, 13, 21, 34, 55, 89)),
        (x, k) -> (x[2:(end - 1)] .= sqrt.(x[3:end]); x[(k + 1):7:end] .= k),
        (x, k) -> (x[(k + 1):(k + 20)] .= sqrt.(x[1:20]); x[[k, 7, k + 9, 7]] = [1, 2, 3, 4]),
        (x, k) -> (y = reshape(view(x, 1:500), 10, :); y[2:3, 4:9] .= k),
        (x, k) -> (m = fill(true, n); m[(k + 1):(k + 4)] .= false; foreach(i -> m[i] && (x[i] = 0), 1:n)),
        (x, k) -> try x .= log.(x) catch; x[end] = k end,
    )
        @test agrees(f, data; seeds = 1:8)
    end
end

@testset "a small part of a large array costs what it has" begin
    A = ones(100, 1000)
    for (f, args) in (
        (v -> v .= sqrt.(4v), (view(A, :, 2),)), ((A, j) -> A[:, j] .= 2, (A, 3)), (A -> A[2:3, 4] .= 2, (A,)),
    )
        program, before = Offload.compile(f, args...), Offload.stats().bytes_to_host
        program(args...)
        @test Offload.stats().bytes_to_host - before < 1000
    end
    @test findall(==(2), vec(A)) == [101:300; 302:303]

    # Such a program still takes an array on the device.
    program, d = Offload.compile((A, j) -> A[:, j] .+= j, A, 1), to_device(A)
    foreach(j -> (program(d, j); A[:, j] .+= j), (5, 1000))
    @test to_host(d) == A
end

@testset "updating a whole array takes no other array" begin
    results(f) = match(r"@main\(.*\) -> \((.*)\) \{", Offload.code_stablehlo(f, ones(5000)))[1]
    double!(x) = (for i in eachindex(x); x[i] *= 2; end)
    for f in (x -> x .*= 2, double!, x -> x .= sqrt.(x), x -> (x[1] > 0 && (x .+= 1); nothing))
        @test count("5000x", results(f)) == 1
    end
end
