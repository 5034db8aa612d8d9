# Google's TPU compiler, which needs no TPU. It runs in a process that has no network.

const SCRIPT = """
    using Offload, LinearAlgebra
    using Offload: Ops
    include($(repr(joinpath(@__DIR__, "..", "examples", "sharded_training.jl"))))
    include($(repr(joinpath(@__DIR__, "..", "examples", "vgg19_gradient.jl"))))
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
    "64-bit pooling" => "fits(x -> Offload.gradient(x -> sum(abs2, Ops.maxpool(x, (2,))), x), ones(4, 1, 1))",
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
    fits(f, args...) = Offload.resources(f, args...; device = tpu).fits
    fails(f, text) = try f(); false catch error; error isa Offload.DeviceError && occursin(text, error.message) end
    """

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
