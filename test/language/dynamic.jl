# Programs whose sizes, strings or big numbers depend on their data. Each has a matrix product before that part and
# another after it, of sizes that tell them apart, and both must run on the device.

"The sizes of the matrices that the device's products take, in one run of `offload(f)`."
function multiplied_on_device(f, args)
    call, options = Offload.call_vector(f, (;), deepcopy(args)), Offload.Options(; kernels = false)
    executables = Any[Offload.translate_whole(call, options)]
    if executables == [nothing]
        run = Offload.Sections.Run(call, options)
        Offload.Sections.run_split(run, call)
        executables = [visit.executable for visit in values(run.visits) if visit.executions > 0]
    end
    lines = [line for executable in executables for line in split(Offload.stablehlo(executable), '\n')]
    return join(filter(contains("dot_general"), lines))
end

"Whether the result is Julia's, and the products with the matrices `before` and `after` were both offloaded."
function offloads_both(f, rest...)
    rng = Xoshiro(1)
    args = (randn(rng, 23, 19) / 5, randn(rng, 31, 23) / 5, randn(rng, 19, 40), rest...)
    products = multiplied_on_device(f, args)
    return same(f(args...), offload(f)(args...)) && occursin("<19x23x", products) && occursin("<23x31x", products)
end

@testset "big integers" begin
    @test offloads_both() do before, after, x
        y = before * x
        digits = ndigits(factorial(big(count(>(0), y))))
        return after * exp.(y ./ digits)
    end
end

@testset "strings" begin
    @test offloads_both() do before, after, x
        y = tanh.(before * x)
        label = uppercase("column $(lpad(argmax(vec(sum(y; dims = 1))), 3))")
        return label, after * (y .* length(label))
    end
end

@testset "filters and searches" begin
    @test offloads_both(0.5) do before, after, x, cutoff
        y = before * x
        return after * y[:, filter(j -> y[1, j] < cutoff, axes(y, 2))]
    end
    @test offloads_both(0.5) do before, after, x, cutoff
        y = before * x
        places = Tuple.(findall(y .> cutoff))
        return places, after * (y ./ length(places))
    end
end

@testset "the classes that occur" begin
    @test offloads_both(rand(Xoshiro(2), (3, 8, 21), 40)) do before, after, x, labels
        y = max.(before * x, 0)
        return after * stack(vec(mean(y[:, labels .== class]; dims = 2)) for class in sort!(unique(labels)))
    end
end

@testset "a history that grows until convergence" begin
    @test offloads_both(1e-3) do before, after, x, tolerance
        y, history = before * x, Float64[]
        while norm(y) > tolerance
            y = tanh.(y) ./ 3
            push!(history, norm(y))
        end
        return history, after * y
    end
end

@testset "lengths that are arguments" begin
    @test offloads_both(17) do before, after, x, n
        states = zeros(23, n)
        for t in 1:n
            states[:, t] = tanh.(before * x[:, t])
        end
        return after * states
    end
    @test offloads_both([5, 9, 7]) do before, after, x, widths
        return after * reduce(hcat, [sum(tanh.(before * x[:, 1:width]); dims = 2) for width in widths])
    end
end
