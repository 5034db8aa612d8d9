# Strings that are made from run-time values. Each is a call that the host makes if it is needed, as in host.jl.

@rule function Base.repeat(text::Union{String,Char}, count::Integer)
    count >= 0 || throw(ArgumentError("can't repeat a $(text isa Char ? "character" : "string") $count times"))
    return deferred(String, repeat, text, count)
end

for pad in (:lpad, :rpad)
    @eval @rule function Base.$pad(text::String, width::Integer, filler::Union{String,Char})
        return deferred(String, $pad, text, width, filler)
    end
end

in_base(n::Integer, options::NamedTuple)::String = string(n; options...)

@rule Base function (::typeof(Core.kwcall))(
    options::Union{map(names -> NamedTuple{names}, ((:base,), (:pad,), (:base, :pad), (:pad, :base)))...},
    ::typeof(string), n::Union{Bool,Base.BitInteger},
)
    base = get(options, :base, 10)
    2 <= abs(base) <= 62 || throw(DomainError(base, "base must satisfy 2 ≤ abs(base) ≤ 62"))
    return deferred(String, in_base, n, options)
end

@rule Base.bitstring(x::Union{Bool,Base.BitInteger,IEEEFloat,Char}) = deferred(String, bitstring, x)

"Functions that do nothing but write their arguments."
const Writer = Union{map(typeof, (print, println, show, showerror, summary, Base.print_matrix))...}

@rule Base.sprint(f::Writer, args::Any...) = deferred(String, sprint, f, args...)
@rule Base.Multimedia._textrepr(mime::MIME"text/plain", x::Any, ::Nothing) = deferred(String, repr, mime, x)

for f in (:uppercase, :lowercase)
    @eval @rule Base.$f(text::String) = deferred(String, $f, text)
end

# To look into one, the program has to ask the host. With static arguments these are folded.

@rule Base.length(text::String) = ask(Int, length, text)
@rule Base.cmp(a::String, b::String) = ask(Int, cmp, a, b)

for f in (:(==), :startswith, :endswith, :occursin)
    @eval @rule Base.$f(a::String, b::String) = ask(Bool, $f, a, b)
end
