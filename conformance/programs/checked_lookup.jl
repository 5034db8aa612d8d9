# Indices and logarithms that are out of range for some inputs. The exception and the earlier writes must be Julia's.
function f(out, table, indices)
    for (i, index) in enumerate(indices)
        out[i] = log(table[index])
    end
    return sum(out)
end

inputs(rng) = (zeros(Float32, 6), rand(rng, Float32, 10) .- 0.05f0, rand(rng, 1:11, 6))
