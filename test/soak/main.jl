# Compiles and calls from every thread at once, while the collector runs, and watches results and memory.
#
#   scripts/julia --threads=8 test/soak/main.jl SECONDS

using Offload, Random

ENV["OFFLOAD_CACHE_MB"] = 0
Base.CoreLogging.disable_logging(Base.CoreLogging.Warn)  # it keeps compiling on purpose

layer(W, x) = tanh.(W * x)
decay!(W, x) = (W .-= 0.01 .* (W * x) * x'; sum(W))
split(W, x) = (y = W * x; n = length(Set(round.(Int, y))); W' * y ./ n)

# More sizes than the cache keeps, so that executables are freed too.
function agrees(rng)
    n = rand(rng) < 0.005 ? rand(rng, 17:96) : 16
    W, x = randn(rng, 20, n), randn(rng, n)
    choice = rand(rng, 1:4)
    choice == 1 && return layer(W, x) ≈ @offload layer(W, x)
    choice == 2 && return split(W, x) ≈ @offload split(W, x)
    choice == 3 && return Offload.gradient(x -> sum(abs2, x), x)[1] ≈ 2x
    there = to_device(W)
    return isapprox(decay!(W, x), (@offload decay!(there, x)); atol = 1e-9) && to_host(there) ≈ W
end

function resident_megabytes()
    GC.gc()
    ccall(:malloc_trim, Cint, (Csize_t,), 0)
    return parse(Int, Base.split(read("/proc/self/statm", String))[2]) * 4096 ÷ 10^6
end

function soak(seconds, round)
    deadline = time() + seconds
    tasks = map(1:Threads.nthreads()) do thread
        Threads.@spawn let rng = Xoshiro(100round + thread), wrong = 0
            while time() < deadline
                wrong += !agrees(rng)
                rand(rng) < 0.001 && GC.gc(false)
            end
            wrong
        end
    end
    return sum(fetch, tasks)
end

const ROUNDS = 10

wrong = sum(1:ROUNDS) do round
    found = soak(parse(Float64, only(ARGS)) / ROUNDS, round)
    (; compilations, executions) = Offload.stats()
    println("$compilations compilations, $executions executions, $found wrong, $(resident_megabytes()) MB")
    flush(stdout)
    found
end
exit(wrong == 0 ? 0 : 1)
