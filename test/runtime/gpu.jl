# The way to a GPU: its kernels under an emulator, XLA's GPU compiler with no GPU, and a GPU if there is one.

include("../../conformance/bundle.jl")

const PROGRAMS = joinpath(pkgdir(Offload), "conformance", "programs")

"The fewest kernels that some of the conformance programs must have."
const KERNELS = Dict(
    "attention" => 1, "ensemble" => 1, "escape_times" => 1, "heat_in_place" => 1, "histogram" => 1,
    "least_squares" => 1, "normalizations" => 4, "recurrence" => 1, "swapped_stencil" => 2, "wave_stencils" => 3,
    "wrapping_products" => 1,
)

const SOURCES = Dict(chopsuffix(file, ".jl") => load_module(joinpath(PROGRAMS, file)) for file in readdir(PROGRAMS))

function emulate(bundle)
    lines = readlines(`$(joinpath(BUILD, "bin", "emulated_replay")) $bundle`)
    rows = filter(!isnothing, match.(r"^(\d+) kernels in (\S+) +(.*)", lines))
    return Dict(row[2] => (; kernels = parse(Int, row[1]), verdict = row[3]) for row in rows)
end

average(x, dims) = sum(x; dims) ./ prod(d -> size(x, d), dims)
deviation(x, dims) = sqrt.(average(abs2.(x .- average(x, dims)), dims) .+ 1e-5)
standardize(x, dims) = (x .- average(x, dims)) ./ deviation(x, dims)
softmax(x) = (odds = exp.(x .- maximum(x; dims = 1)); odds ./ sum(odds; dims = 1))

const NORMALIZATIONS = ((1, 3), (1,))

function derived(x, scale, t)
    pulled(layer) = only(Offload.gradient(x -> sum(layer(x) .* scale .* t), x))
    return pulled(softmax), map(dims -> pulled(x -> standardize(x, dims)), NORMALIZATIONS)
end

function by_hand(x, scale, t)
    dy, p = scale .* t, softmax(x)
    return p .* (dy .- sum(dy .* p; dims = 1)), map(NORMALIZATIONS) do dims
        y = standardize(x, dims)
        (dy .- average(dy, dims) .- y .* average(dy .* y, dims)) ./ deviation(x, dims)
    end
end

gradient_inputs(rng) = (randn(rng, 20, 3, 4), randn(rng, 1, 3, 1), randn(rng, 20, 3, 4))

@testset "emulated kernels give Julia's answers" begin
    mktempdir() do bundle
        for (name, source) in SOURCES
            write_program(mkpath(joinpath(bundle, name)), source)
        end
        # The program is the gradient, and its answers are those of the formulas.
        folder = mkpath(joinpath(bundle, "gradients"))
        Offload.save(joinpath(folder, "program.offload"), Offload.compile(derived, gradient_inputs(Xoshiro(1))...))
        formulas = Core.eval(Main, :(module $(gensym(:Formulas)) f, inputs = $by_hand, $gradient_inputs end))
        foreach(seed -> invokelatest(write_case, joinpath(folder, "$seed"), formulas, ["x", "scale", "t"], seed), 1:2)

        results = emulate(bundle)
        @test results["gradients"].kernels >= 2
        @testset "$name" for name in [keys(SOURCES)..., "gradients"]
            @test endswith(results[name].verdict, " ms")
            @test results[name].kernels >= get(KERNELS, name, 0)
        end
    end
end

function iterate_product(A, x, is_done)
    for _ in 1:100
        x = tanh.(A * x)
        is_done(x) && break
    end
    return x
end

if !isfile(get(ENV, "OFFLOAD_CUDA_PLUGIN", joinpath(BUILD, "lib", "pjrt_cuda_plugin.so")))
    println("gpu: compiling for an H100 is skipped, since the plugin is not installed (make cuda)")
else
    h100 = Offload.device("cuda"; topology = "h100")
    needs(f, args...; options...) = Offload.resources(f, args...; device = h100, options...)

    @testset "$name compiles for an H100" for (name, source) in SOURCES
        found = needs(source.f, source.inputs(Xoshiro(1))...)
        @test found.fits && 0 < found.kernel_launches < 100
        # One has a count that is not fixed, and the other is skipped if its first iteration throws.
        @test found.host_waits == (name in ("swapped_stencil", "iterated_product"))
    end

    @testset "an H100 that is not there" begin
        A, x = ones(Float32, 500, 500), ones(Float32, 500)
        @test needs(iterate_product, A, x, x -> false).host_waits == 0
        @test needs(iterate_product, A, x, x -> sum(x) < 1).host_waits == 1
        @test ismissing(Offload.resources(-, x; device = "cpu").kernel_launches)
        @test !needs(x -> x .* x', zeros(Float32, 2 * 10^5)).fits

        total(x) = (s = 0.0f0; for v in x; s += v; end; s)
        @test needs(total, ones(Float32, 10^6)).kernel_launches == 1
        @test needs(total, ones(Float32, 10^6); kernels = false).kernel_launches > 1

        mesh = Offload.Mesh(Offload.devices("cuda"; topology = "h100x4"); data = 4)
        columns = to_device(A; sharding = Offload.Sharding(mesh, nothing, :data))
        @test length(Offload.resources(*, A, columns).devices) == 4
        @test occursin("not a topology of GPUs", message_of(() -> Offload.device("cuda"; topology = "v5e:2x2")))
        @test occursin("can only be compiled for", message_of(() -> Offload.compile(-, 1; device = h100)(1)))
    end
end

if any(device -> getfield(device, :plugin) == "cuda", Offload.devices())
    @testset "$name on a GPU" for (name, source) in SOURCES
        @test agrees(source.f, source.inputs; exact = isdefined(source, :EXACT), device = "cuda")
    end

    @testset "large results are freed at a GPU's pace" begin
        x = to_device(zeros(Float32, 2^26); device = "cuda")
        step = Offload.compile(x -> x .+ 1, x)
        kept = step(x)
        GC.gc()
        collections = (@timed for _ in 1:1000; x = step(x); end).gcstats.full_sweep
        @test collections < 100
        @test all(==(1000), to_host(x)) && all(==(1), to_host(kept))
        @testset for count in (2^18 - 1, 2^18)
            y = offload(-)(to_device(ones(Float32, count); device = "cuda"))
            @test to_host(deepcopy(y)) == fill(-1, count)
        end
    end

    @testset "a GPU's arithmetic" begin
        any_bits(rng, dims...) = reinterpret.(Float32, rand(rng, UInt32, dims))
        subnormals(rng) = reinterpret.(Float32, rand(rng, UInt32(0):UInt32(999), 1000))
        quotients(x, y) = (x ./ y, x ./ y', x ./ 6, x ./ 4, sqrt.(abs.(x)))
        @test agrees(quotients, rng -> (any_bits(rng, 1000), any_bits(rng, 1000)); exact = true, device = "cuda")
        ties(rng) = subnormals(rng), Float32.(rand(rng, 1:30, 1000))
        @test agrees(quotients, ties; exact = true, device = "cuda")
        arguments = gradient_inputs(Xoshiro(1))
        @test same(by_hand(arguments...), Offload.compile(derived, arguments...; device = "cuda")(arguments...))
        @test_throws Offload.DeviceError Offload.compile(x -> x .* x', zeros(2^19); device = "cuda")
    end
end
