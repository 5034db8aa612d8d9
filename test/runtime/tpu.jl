# Google's TPU compiler, which needs no TPU. It runs in a process that has no network.

const SCRIPT = """
    using Offload, LinearAlgebra
    using Offload: Ops
    include($(repr(joinpath(pkgdir(Offload), "examples", "sharded_training.jl"))))
    include($(repr(joinpath(pkgdir(Offload), "examples", "vgg19_gradient.jl"))))
    """

const CHECKS = [
    "a network and its gradient, for three generations" => """
        model = vgg(Xoshiro(1), ((4,),); image_size = (8, 8), hidden = 8, classes = 4)
        all(("v2:2x2", "v5e:2x2", "v6e:2x2")) do topology
            device = Offload.device("tpu"; topology)
            args = (model, ones(Float32, 8, 8, 3, 2), [1, 2])
            needs = Offload.resources((args...) -> Offload.gradient(loss, args...), args...; device)
            needs.fits && needs.flops > 0 && 0 < needs.total_bytes < device.memory
        end""",
    "loops, mutation and exceptions" =>
        "fits((x, n) -> (while sum(x) > n; x[argmax(x)] = sqrt(x[n]); end; sort(x)), ones(Float32, 8), 3)",
    "64-bit products" => "fits(*, ones(Int, 4, 4), trues(4)) && fits(Ops.conv, ones(Int, 4, 1, 1), ones(Int, 2, 1, 1))",
    "64-bit pooling" => """
        fits(x -> Offload.gradient(x -> sum(abs2, Ops.maxpool(x, (2,))), x), ones(4, 1, 1); precision = :emulated)""",
    "Float64 is refused" => "try fits(sqrt, 2.0) && false catch error; error isa Offload.CompileError end",
    "but not within a function of Float32" => "fits(x -> x .^ 5, ones(Float32, 4))",
    "a training step on four chips" => """
        all(PLANS) do plan
            model, place = plan(Offload.devices("tpu"; topology = "v5e:2x2"), mlp(Xoshiro(1)))
            needs = Offload.resources(train!, model, place.(batch(Xoshiro(1)))...)
            needs.fits && length(needs.devices) == 4
        end""",
    "a program that is too large" => "!fits(x -> x .* x', zeros(Float32, 10^5))",
    "running" => "fails(() -> Offload.compile(-, 1; device = tpu)(1), \"can only be compiled for\")",
    "reading" => "fails(() -> to_host(to_device([1]; device = tpu)), \"holds no data\")",
    "an unknown topology" => "fails(() -> Offload.device(\"tpu\"; topology = \"v9:1\"), \"not a topology\")",
    "collection with threads afterwards" => "all(fetch, [Threads.@spawn (GC.gc(false); true) for _ in 1:4])",
]

const HELPERS = """
    tpu = Offload.device("tpu"; topology = "v5e:2x2")
    fits(f, args...; options...) = Offload.resources(f, args...; device = tpu, options...).fits
    fails(f, text) = try f(); false catch error; error isa Offload.DeviceError && occursin(text, error.message) end
    """

"Whether a TPU would refuse the program for its Float64, as the saved file says. It takes no plugin to tell."
function needs_float64(f, args...; options...)
    path = tempname()
    Offload.save(path, Offload.compile(f, args...; options...))
    return contains(read(path, String), "\"needs_float64\":true")
end

@testset "which programs need a true Float64" begin
    x = Float32[0.25, 0.5]
    @test needs_float64(x -> 2 .* x, [1.0, 2.0])
    @test !needs_float64(x -> 2 .* x, [1.0, 2.0]; precision = :emulated)
    @test needs_float64(reverse, [1.0, 2.0])
    @test needs_float64(x -> x[1] > 0 ? 0.1 : 0.2, x)
    @test needs_float64(x -> x .= x .* 0.1, x)
    @test needs_float64(x -> map(v -> Float32((Float64(v) + 1e-12) - v), x), x)
    @test needs_float64(x -> Float32(sum(Float64, x)), x)
    @test needs_float64(x -> Float32.(sinh.(Float64.(x))), x)
    @test !needs_float64((x, rate) -> x .* Float32(rate), x, 0.1)

    elementary(x) = sinh(x) + log2(x) + asin(x) + cbrt(x) + x^5 + hypot(x, 2x) + sinpi(x) + exp10(x) + abs(x * im)
    @test !needs_float64(x -> elementary.(x), x)
    @test !needs_float64(x -> cbrt.(x), x)
    @test !needs_float64(x -> Offload.gradient(x -> sum(elementary, x), x), x)
    @test !needs_float64(x -> x .+ range(0.0f0, x[1], 2), x)
    @test !needs_float64(x -> x .+ randn(Float32, 2), x)
end

build = get(ENV, "OFFLOAD_BUILD_DIR", joinpath(pkgdir(Offload), "build"))
offline = `unshare --map-root-user --net`
if !isfile(joinpath(build, "lib", "pjrt_tpu_plugin.so"))
    println("tpu: skipped, since the plugin is not installed (make tpu)")
elseif Sys.which("unshare") === nothing || !success(`$offline true`)
    println("tpu: skipped, since `$offline` does not work here")
else
    script = SCRIPT * HELPERS * join("println(let; $check; end)\n" for (_, check) in CHECKS)
    answers = in_new_process(script, "JULIA_NUM_THREADS" => 2; launcher = offline)
    @test length(answers) == length(CHECKS)
    @testset "$name" for ((name, _), answer) in zip(CHECKS, answers)
        @test answer == "true"
    end
end
