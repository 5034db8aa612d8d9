# What belongs to the host: reflection, strings, and effects that a compiled program cannot have.

# These reach C, or are long, and depend only on their arguments and on the methods that exist.
@folds Core UnionAll Symbol
@folds Base Core.Compiler.return_type Base.promote_op promote_type typejoin typeintersect hasmethod which objectid
@folds Base nameof parentmodule fieldnames fieldcount fieldoffset isstructtype Base.aligned_sizeof Base.elsize
@folds Base isconst(::Module, ::Symbol) isconst(::GlobalRef)
@folds Base Base.datatype_alignment Base.datatype_haspadding Base.datatype_arrayelem Base.allocatedinline

const Text = Union{String,SubString{String},Symbol,Char}

@folds Base Symbol(::Union{Text,Enum}...) Base.throw_promote_shape_mismatch
@folds Base parse(::Type{<:Number}, ::Text) tryparse(::Type{<:Number}, ::Text) hash(::Text, ::UInt...)
for f in (:(==), :cmp, :length, :startswith, :endswith, :occursin, :uppercase, :lowercase, :isuppercase, :isascii,
          :strip, :lstrip, :rstrip, :split, :rsplit, :reverse, :String, :titlecase, :uppercasefirst, :chop,
          :chopprefix, :chopsuffix, :findfirst, :findlast, :match, :count)
    @eval @folds Base $f(::Union{Text,Regex}, ::Union{Text,Regex}...)
end
@folds Base iterate(::Base.RegexMatchIterator, ::Any...)
@folds Base replace(::Text, ::Pair{<:Union{Text,Regex},<:Union{Text,SubstitutionString}}...)
for f in (:codeunit, :getindex, :iterate, :repeat, :first, :last)
    @eval @folds Base $f(::Union{String,SubString{String}}, ::Union{Integer,UnitRange{Int}}...)
end

# Inference needs only the type of a closure, not what it has captured.
@rule Base function (infer::typeof(Core.Compiler.return_type))(f::Any, arguments::DataType)
    return infer(Tuple{Core.Typeof(f),arguments.parameters...})
end

@rule Base.tls_world_age() = typemax(UInt)

# Each is a new one, so none can be made in advance. As the id of a log message that is not given, it is never needed.
@rule function Base.gensym(::String)
    unknown = Primitives.unavailable("a `gensym`", "Make it outside the compiled function.")
    return deferred(Symbol, Symbol, unknown)
end

# A message with run-time values in it is put together on the host, if it turns out to be needed.
@rule Base.string(parts::Any...) = deferred(String, string, parts...)
@rule Base.print_to_string(parts::Any...) = deferred(String, Base.print_to_string, parts...)
@rule Base.join(items::Union{AbstractArray,Tuple,Text}, by::Any...) = deferred(String, join, items, by...)
@rule Base.join(items::Any, by::Any...) = join((items...,), by...)  # an iterator's code runs now
@rule Base.join(io::IO, items::Any...) = original(join, io, items...)
@rule Base.dims2string(dims::Any) = deferred(String, Base.dims2string, dims)
@rule Printf.format(format::Printf.Format, args::Any...) = deferred(String, Printf.format, format, args...)
@rule Base.repr(x::Any) = deferred(String, repr, x)
@rule Base.limitrepr(x::Any) = deferred(String, Base.limitrepr, x)
@rule Base.summary(x::Any) = deferred(String, summary, x)
@rule Base.summary(x::Array) = string(Base.dims2string(size(x)), " ", typeof(x))

"""
What a `BoundsError` holds in place of an array that compiled code has made. To keep the elements, every call would have
to store that array, whether or not it throws.
"""
struct Outline{T,N,A<:AbstractArray{T,N}} <: AbstractArray{T,N}
    blank::A
end

Base.size(x::Outline) = size(x.blank)
Base.axes(x::Outline) = axes(x.blank)
Base.summary(io::IO, x::Outline) = summary(io, x.blank)
Base.show(io::IO, x::Outline) = summary(io, x)
Base.show(io::IO, ::MIME"text/plain", x::Outline) = summary(io, x)
Base.getindex(::Outline, ::Int...) = error("Offload has kept the size of this BoundsError's array, but no elements")

# Ranges, the caller's arrays and views of them are their own outlines.
function outline(x::Any)
    blank = Primitives.outline(x)
    return x isa AbstractArray && blank !== x ? Outline(blank) : blank
end

@rule function Base.throw_promote_shape_mismatch(a::Tuple, b::Union{Tuple,Nothing}, ::Any...)
    throw(DimensionMismatch(lazy"dimensions must match, but are $a and $b"))
end

@rule Base.rethrow() = Primitives.rethrow_handled()
@rule Base.rethrow(exception::Any) = throw(exception)
