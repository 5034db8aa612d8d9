# Calls from several tasks.

layer(x, w) = sum(max.(Ops.conv(x, w; pad = 1), 0.0f0); dims = (1, 2))

"Whether `check(rng)` holds on each of several tasks."
on_tasks(check) = all(fetch, [Threads.@spawn check(Xoshiro(seed)) for seed in 1:6])

draw(rng, side = 12) = (randn(rng, Float32, side, side, 8, 1), randn(rng, Float32, 3, 3, 8, 8))

@testset "one program, with collections among the calls" begin
    program = Offload.compile(layer, draw(Xoshiro(0))...)

    executions = Offload.stats().executions
    @test on_tasks() do rng
        all(1:100) do i
            x, w = draw(rng)
            i % 50 == 0 && GC.gc(false)
            layer(x, w) ≈ (isodd(i) ? program(x, w) : to_host(program(to_device(x), w)))
        end
    end
    @test Offload.stats().executions == executions + 600
end

@testset "compiling at the same time, and sometimes the same call" begin
    @test on_tasks() do rng
        all(shuffle(rng, 3:6)) do side
            x, w = draw(rng, side)
            GC.gc(false)
            layer(x, w) ≈ @offload layer(x, w)
        end
    end
    compilations = Offload.stats().compilations
    foreach(side -> offload(layer)(draw(Xoshiro(0), side)...), 3:6)
    @test Offload.stats().compilations == compilations
end
