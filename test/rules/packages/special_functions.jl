# What SpecialFunctions takes from C.

using SpecialFunctions

"`f` of each element, or 7 where it throws a `DomainError`. Each is a number of its own, to be compared alone."
tried(f) = x -> Tuple(map(v -> try f(v) catch e; e isa DomainError ? oftype(f(one(v)), 7) : rethrow() end, x))

orders = (Base.Fix1(besselj, 3), Base.Fix1(besselj, -2), Base.Fix1(bessely, 2), Base.Fix1(bessely, -3))

for f in (erf, erfc, erfcx, dawson, erfi, gamma, trigamma, besselj0, besselj1, bessely0, bessely1, orders...)
    @case tried(f) (numbers((FLOATS..., Int8), 30),)
end
