# Choosing devices, options that depend on them, and what asynchronous calls and reused memory must not show.

layer(W, x) = tanh.(W * x)
W, x = randn(Xoshiro(1), Float32, 8, 4), randn(Xoshiro(2), Float32, 4, 6)
cpu, others = Offload.device("cpu"), Offload.devices("cpu"; count = 3)

@testset "finding devices" begin
    @test cpu in Offload.devices()
    is_first = "using Offload; print(Offload.default_device() == first(Offload.devices()))"
    @test in_new_process(is_first, "OFFLOAD_DEVICE" => "") == ["true"]
    @test length(others) == 3 && others[3] == Offload.device("cpu:2"; count = 3) != Offload.device(:cpu)
    @test eval(Meta.parse(repr(others[3]))) == others[3]
    @test cpu.memory > 0 && occursin(r"^PJRT 0\.\d+, StableHLO 1\.", cpu.versions)
    @test occursin("the last is cpu:0", message_of(() -> Offload.device("cpu:1")))
    @test occursin("there is no device \"gpu\"", message_of(() -> Offload.device("gpu")))
    @test occursin("takes no topology", message_of(() -> Offload.device("cpu"; topology = "v5e:2x2")))
    @test_throws Offload.DeviceError Offload.device("cpu"; count = 0)
    @test_throws ArgumentError Offload.compile(layer, W, x; device = 1)
    if length(Offload.devices()) == 1
        @test occursin("no NVIDIA GPU", message_of(() -> Offload.device("cuda")))
        @test occursin("has no TPU", message_of(() -> to_device(W; device = "tpu")))
    end
end

@testset "a plugin that the user names" begin
    build = get(ENV, "OFFLOAD_BUILD_DIR", joinpath(pkgdir(Offload), "build"))
    named = Offload.device(joinpath(build, "lib", "pjrt_cpu_plugin.so"))
    @test agrees(layer, rng -> (randn(rng, Float32, 64, 64), randn(rng, Float32, 64, 4)); device = named)
    @test occursin("is not a usable PJRT plugin", message_of(() -> Offload.device(@__FILE__)))
end

@testset "a program runs where its inputs are" begin
    there = to_device(W; device = others[2])
    y = @offload layer(there, x)
    @test Offload.devices(y) == [others[2]] && to_host(y) ≈ layer(W, x)
    @test Offload.devices(deepcopy(y)) == Offload.devices(copyto!(y, zeros(8, 6))) == [others[2]]
    moved = to_device(there; device = "cpu")
    @test Offload.devices(@offload layer(moved, x)) == [cpu]
    @test occursin("bring them together", message_of(() -> @offload layer(there, to_device(x))))
    @test occursin("is on cpu:1 of 3", message_of(() -> Offload.compile(layer, W, x; device = cpu)(there, x)))
    @test (@offload device = others[3] layer(W, x)) ≈ layer(W, x)
end

@testset "the default device" begin
    before = Offload.default_device()
    try
        @test Offload.default_device!(others[3]) == others[3] == Offload.default_device()
        @test Offload.devices(to_device(W)) == Offload.resources(layer, W, x).devices == [others[3]]
    finally
        Offload.default_device!(before)
    end
end

@testset "precision" begin
    asked(f, args...; options...) = match(r"precision (\w+)>", Offload.code_stablehlo(f, args...; kernels = false, options...))[1]
    @test [asked(*, W, x; precision) for precision in (:float32, :tf32, :bfloat16)] == ["HIGHEST", "HIGH", "DEFAULT"]
    @test asked(*, W, x) == asked(*, Float64.(W), Float64.(x); precision = :bfloat16) == "HIGHEST"
    image, filter = ones(Float32, 5, 5, 1, 1), ones(Float32, 3, 3, 1, 1)
    @test asked(Ops.conv, image, filter; precision = :tf32) == "HIGH"
    @test_throws ArgumentError Offload.compile(*, W, x; precision = :half)
end

@testset "resources" begin
    needs = Offload.resources(Offload.compile(layer, W, x; kernels = false))
    @test needs.fits && needs.argument_bytes == sizeof(W) + sizeof(x) && needs.flops == 2 * 8 * 4 * 6
    @test startswith(repr(MIME"text/plain"(), needs), "Fits on cpu")
    outer(x) = x .* x'
    too_large = Offload.resources(outer, zeros(2^19))
    @test !too_large.fits && occursin("out of memory", too_large.problem)
    @test_throws Offload.DeviceError Offload.compile(outer, zeros(2^19))
end

@testset "an update reuses memory, and nothing else sees that" begin
    decay!(v, rate) = (v .*= rate; sum(v))
    for n in (3, 5000)
        v = collect(1.0:n)
        d = to_device(v)
        kept = deepcopy(d)
        program = Offload.compile(decay!, d, 0.5)
        needs = Offload.resources(program)
        @test needs.total_bytes == needs.argument_bytes + needs.result_bytes + needs.temporary_bytes - 8n
        @test [program(d, 0.5) for _ in 1:3] == sum(v) .* [0.5, 0.25, 0.125]
        @test to_host(d) == v / 8 && to_host(kept) == v
        on_host = copy(v)
        @test program(on_host, 2.0) == 2sum(v) && on_host == 2v
    end
    fail!(v) = (v .+= 1; error("always"))
    d = to_device([1.0, 2.0])
    @test_throws ErrorException Offload.compile(fail!, d)
    @test to_host(d) == [1.0, 2.0]
end

@testset "calls that do not wait" begin
    add!(total, A, x) = (total .+= A * A * x; nothing)
    A = rand(Xoshiro(1), 200, 200)
    for n in (1, 8)  # x is copied, or lent
        total, there, v = to_device(zeros(200, n)), to_device(A), zeros(200, n)
        for i in 1:10
            @offload add!(total, there, fill!(v, i))
        end
        v .= NaN
        @test Offload.synchronize() === nothing
        @test to_host(total) ≈ A * A * fill(55.0, 200, n)
    end
end

# What BFloat16s.jl defines, in brief.
const BFloat16 = Core.BFloat16
widen(x) = Core.Intrinsics.fpext(Float32, x)
narrow(x) = Core.Intrinsics.fptrunc(BFloat16, x)
bits(x) = reinterpret(UInt16, x)

@testset "BFloat16 arrays" begin
    rounded(x) = (word = reinterpret(UInt32, x); UInt16((word + 0x7fff + (word >> 16 & 1)) >> 16))
    exact(b) = reinterpret(Float32, UInt32(b) << 16)
    values = randn(Xoshiro(1), Float32, 100)
    halves = reinterpret.(BFloat16, rounded.(values))
    @test bits.(@offload narrow.(values)) == rounded.(values)
    @test to_host(@offload widen.(to_device(halves))) == exact.(rounded.(values))
    squares = @offload map(x -> Core.Intrinsics.mul_float(x, x), halves)
    @test bits.(squares) == rounded.(exact.(rounded.(values)) .^ 2)
    @test occursin("tensor<100xbf16>", @code_stablehlo reverse(halves))
end

@testset "the disk cache" begin
    script = """
        using Offload
        p = Offload.compile((W, x) -> W * x .+ 1, ones(Float32, 64, 64), ones(Float32, 64, 4))
        println(Offload.resources(p).from_cache, " ", sum(p(ones(Float32, 64, 64), ones(Float32, 64, 4))))
        """
    mktempdir() do folder
        attempt() = only(in_new_process(script, "OFFLOAD_CACHE_DIR" => folder, "OFFLOAD_CACHE_MB" => 1))
        @test attempt() == "false 16640.0"
        @test attempt() == "true 16640.0"
        withenv("OFFLOAD_CACHE_DIR" => folder, "OFFLOAD_CACHE_MB" => 1) do
            is_cached(args...; options...) = Offload.resources(layer, args...; kernels = false, options...).from_cache
            @test [is_cached(W, x), is_cached(W, x), is_cached(W, x; precision = :tf32)] == [false, true, false]
            @test !is_cached(W, x; device = others[2]) && is_cached(W, x; device = others[2])
            foreach(file -> write(file, read(file)[1:end-1]), readdir(folder; join = true))
            @test [is_cached(W, x), is_cached(W, x)] == [false, true]
        end
    end
end

@testset "the user's XLA_FLAGS, as $form, are added to Offload's" for form in ("text", "a file")
    mktempdir() do folder
        flags = "--xla_dump_to=$folder/dump"
        write("$folder/flags", flags)
        script = """
            using Offload
            smooth!(x) = (for i in 2:length(x); x[i] += x[i - 1] / 2; end)
            Offload.compile(smooth!, ones(1000); kernels = false)
            println(ENV["XLA_FLAGS"])
            """
        value = form == "text" ? flags : "$folder/flags"
        @test in_new_process(script, "XLA_FLAGS" => value, "OFFLOAD_CACHE_MB" => "0") == [value]
        # Without Offload's flag, XLA would not make one function of this loop.
        dumps = filter(endswith("after_optimizations.txt"), readdir("$folder/dump"; join = true))
        @test any(dump -> contains(read(dump, String), "xla_cpu_small_call"), dumps)
    end
end
