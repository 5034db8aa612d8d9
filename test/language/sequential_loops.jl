# Long loops that cannot be raised: in order, or taken a block at a time, they still do what Julia's do.

"Whether `f` gives Julia's bits, as `loops` loops."
function runs_as(loops, f, inputs; seeds = 1:12)
    found = loop_count(f, inputs(Xoshiro(1))...)
    found == loops || println("there are $found loops")
    return agrees_every_way(f, inputs; exact = true, seeds) && found == loops
end

const PLAIN, IN_BLOCKS = 1, 3

"A place in a vector of this length: near either end, outside it, or near the end of a block."
place(rng, n) = rand(rng, (-1, 0, 1, 2, 3, 4, 5, 31, 32, 33, 34, 64, 65, 66, 100, n - 33, n - 32, n - 1, n, n + 1))

function smooth!(y, a)
    for i in 2:length(y)
        y[i] = a * y[i - 1] + y[i]
    end
    return y
end

@testset "a recurrence of $iterations iterations" for iterations in (23, 24, 513)
    inputs = rng -> (rand(rng, iterations + 1), rand(rng))
    @test runs_as(PLAIN, smooth!, inputs; seeds = 1:2)
end

@testset "a loop starts, ends and throws where Julia's does" begin
    from_to!(y, m, n) = (for i in m:n; y[i] += 3y[i - 1]; end; y)
    @test agrees(from_to!, rng -> (rand(rng, Int, 300), place(rng, 300), place(rng, 300)); seeds = 1:80)
    down!(y, n) = (for i in 299:-1:n; y[i] += y[i + 1]; end; y)
    @test agrees(down!, rng -> (rand(rng, Int, 300), place(rng, 300)); seeds = 1:40)
    total(x) = (s = 0.0f0; for v in x; s += v; end; s)
    @test runs_as(PLAIN, total, rng -> (randn(rng, Float32, 1001),))
    tally!(counts, x) = (for v in x; counts[v & 511 + 1] += 1; end; counts)
    @test agrees(tally!, rng -> (zeros(Int, 512), rand(rng, 1:9, 403)))
end

function common_subsequence(a, b)
    table = zeros(Int, length(a) + 1, length(b) + 1)
    for j in eachindex(b), i in eachindex(a)
        table[i + 1, j + 1] = a[i] == b[j] ? table[i, j] + 1 : max(table[i, j + 1], table[i + 1, j])
    end
    return table
end

@testset "iterations read what the last ones wrote" begin
    words(rng) = (rand(rng, 1:4, 302), rand(rng, 1:4, 9))
    @test runs_as(1 + PLAIN, common_subsequence, words)

    fibonacci!(x) = (for i in 3:length(x); x[i] += x[i - 1] + x[i - 2]; end; x)
    @test runs_as(PLAIN, fibonacci!, rng -> (rand(rng, Int, 301),))
end

@testset "an iteration reads what another may have overwritten" begin
    mirror!(x) = (for i in 2:length(x); x[end + 1 - i] += x[i] - x[i - 1]; end; x)
    anywhere!(x, at) = (for i in 2:length(at); x[at[i] & 7 + 1] += x[i] + x[at[i - 1] & 7 + 1]; end; x)
    unchecked!(x, at) = (for i in 2:length(x); x[i] += x[i - 1]; x[at] += 1; end; x)
    for n in 300:303
        @test runs_as(PLAIN, mirror!, rng -> (rand(rng, Int, n),); seeds = 1:2)
    end
    @test runs_as(PLAIN, anywhere!, rng -> (rand(rng, Int, 300), rand(rng, 0:99, 300)))
    @test agrees(unchecked!, rng -> (rand(rng, Int, 300), place(rng, 300)); seeds = 1:40)
end

function find(x, wanted)
    for i in eachindex(x)
        x[i] == wanted && return i
    end
    return 0
end

@testset "a search through $n" for n in (255, 256, 300)
    @test runs_as(n < 256 ? PLAIN : IN_BLOCKS, find, rng -> (collect(1:n), place(rng, n)); seeds = 1:50)
end

@testset "searches that run off either end" begin
    upward(x, i, limit) = (while x[i] < limit; i += 1; end; i)
    downward(x, i, limit) = (while x[i] > limit; i -= 2; end; i)
    inputs(rng) = (collect(1:700), Int32(place(rng, 700)), place(rng, 700))
    @test agrees(upward, inputs; seeds = 1:80)
    @test agrees(downward, inputs; seeds = 1:80)
    @test runs_as(IN_BLOCKS, (x, limit) -> upward(x, 1, limit), rng -> inputs(rng)[[1, 3]]; seeds = 1:40)
    back(x, limit) = (i = 700; while i > -9 && x[i] > limit; i -= 2; end; i)
    @test runs_as(IN_BLOCKS, back, rng -> inputs(rng)[[1, 3]]; seeds = 1:40)
end

function shift!(x, y, stop, ::Val{step}, ::Val{lead}) where {step, lead}
    for i in (step > 0 ? (3:step:998) : (998:step:3))
        y[i] == stop && return x, i
        isodd(y[i]) && (x[i] = x[i + lead] + y[i])
    end
    return x, 0
end

@testset "an iteration that reads $lead away, in steps of $step" for step in (1, -1, 2, -3), lead in (-2, 0, 1)
    inputs(rng) = (rand(rng, 1:99, 1000), rand(rng, 1:200, 1000), rand(rng, 1:250), Val(step), Val(lead))
    @test runs_as(lead * step >= 0 ? IN_BLOCKS : PLAIN, shift!, inputs)
end

@testset "a throw within a block keeps the stores before it" begin
    roots!(y, x) = (for i in eachindex(x); x[i] == 2 && break; y[i] = sqrt(x[i]); end; y)
    function inputs(rng)
        x = rand(rng, 400)
        x[rand(rng, 1:400)], x[rand(rng, 1:400)] = -1, 2
        return zeros(400), x
    end
    @test runs_as(IN_BLOCKS, roots!, inputs)
end

@testset "an insertion sort" begin
    function insert_each!(x)
        for i in 2:length(x)
            item, j = x[i], i
            while j > 1 && isless(item, x[j - 1])
                x[j] = x[j - 1]
                j -= 1
            end
            x[j] = item
        end
        return x
    end
    @test agrees(insert_each!, rng -> (rand(rng, [-0.0, 0.0, NaN, randn(rng, 40)...], 300),); exact = true)
    @test runs_as(1 + IN_BLOCKS, insert_each!, rng -> (rand(rng, 1:99, 300),); seeds = 1:4)
end

@testset "gradients" begin
    @test differentiates((y, a) -> sum(abs2, smooth!(copy(y), a)), rng -> (randn(rng, 302), rand(rng)))
end
