# A loop whose length depends on each element, over complex numbers.
function escape_time(c)
    z, n = zero(c), 0
    while abs2(z) <= 4 && n < 40
        z, n = z^2 + c, n + 1
    end
    return n
end

f(points) = (escape_time.(points), sum(points .* conj.(points)))

inputs(rng) = (randn(rng, ComplexF64, 24, 16),)
