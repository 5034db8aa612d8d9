# Several hosts: joining them, and the calls that all of them make together. See core/hosts/group.h.

const Hosts = @NamedTuple{rank::Int, count::Int}

const JOINED = Base.Lockable(Ref{Union{Hosts,Nothing}}(nothing))

"""
    Offload.join_hosts()

Wait for the other processes that `mpiexec` or Slurm's `srun` has started, and return `(; rank, count)`. Ranks count
from 0. Without a launcher there is one host. Later calls return the same, in compiled code too.

Call it before anything uses a GPU or TPU, so that an [`Offload.Mesh`](@ref) can have the devices of all hosts. If a
host fails or is lost, the others end with an error.
"""
function join_hosts()::Hosts
    # What is being precompiled will be loaded by hosts of any rank.
    is_precompiling() && return join_in_core()
    @lock JOINED begin
        JOINED[][] === nothing || return JOINED[][]
        JOINED[][] = join_in_core()
        # The launcher ends the other hosts if one exits without leaving.
        atexit((status::Cint) -> status == 0 && @core leave_hosts())
        return JOINED[][]
    end
end

join_in_core()::Hosts = Hosts(Tuple(@core join_hosts(joinpath(core_prefix(), "lib", "libmpi.so")::Cstring)))

host_rank()::Int = join_hosts().rank
host_count()::Int = join_hosts().count

# The rank is an input, so that all hosts compile the same program.
Rules.@folds Offload host_count
Rules.@rule Offload.join_hosts() = (; rank = Primitives.per_call(host_rank, host_rank), count = host_count())

"""
    Offload.allreduce(op, x)

`op` applied elementwise to every host's `x`, as in `op.(op.(x₀, x₁), x₂)`. Every host gets the same result. With `+`,
the terms may be added in any order.

`x` is a number, an array of numbers, or tuples, named tuples and arrays of those and of `nothing`, as a gradient is.
All hosts must make the same calls of this, [`Offload.allgather`](@ref) and [`Offload.exchange`](@ref) in the same
order, with the same types and sizes. Otherwise each gets an [`Offload.DeviceError`](@ref).

```julia
total = Offload.allreduce(+, Offload.gradient(loss, weights, own_batch; wrt = 1)[1])
```
"""
allreduce(op::Any, x::Any) = map_numbers(array -> combine_hosts(op, array), x)

"""
    Offload.allgather(x)

Every host's `x`, stacked in the order of rank along a new last dimension. So numbers make a vector. `x` is as for
[`Offload.allreduce`](@ref), and each of its parts is gathered.
"""
allgather(x::Any) = map_numbers(gather_hosts, x)

"""
    Offload.exchange(x; to, from)

Send `x` to the host of rank `to`, and return what the host of rank `from` sends. Either may be `nothing`, and the
result of `from = nothing` is zeros. Every host must call it, even with no partner. `x` is as for
[`Offload.allreduce`](@ref).

```julia
(; rank, count) = Offload.join_hosts()
left_edge = Offload.exchange(u[:, end]; to = mod(rank + 1, count), from = mod(rank - 1, count))
```
"""
function exchange(x::Any; to::Union{Integer,Nothing}, from::Union{Integer,Nothing})
    partners = (partner(to), partner(from))
    return map_numbers(array -> move(EXCHANGE, array, size(array), partners...), x)
end

const NOBODY = -1

partner(::Nothing)::Int = NOBODY

function partner(rank::Integer)::Int
    0 <= rank < host_count() && return rank
    throw(ArgumentError(lazy"there is no host $rank: ranks go from 0 to $(host_count() - 1), and `nothing` is no host"))
end

const MovableReal = Union{Bool,Base.BitInteger64,Base.IEEEFloat}
const Movable = Union{MovableReal,Complex{<:MovableReal}}

"`x` with `f(array)` in place of each array of numbers. A number is passed as an array with no dimensions."
function map_numbers(f::Function, x::Any)
    x === nothing && return nothing
    x isa OnDevice && return to_device(map_numbers(f, to_host(x)); device = get(devices(x), 1, nothing))
    if x isa Movable
        result = f(fill(x))
        return ndims(result) == 0 ? result[] : result
    end
    x isa AbstractArray && eltype(x) <: Movable && isconcretetype(eltype(x)) && return f(convert(Array, x))
    x isa Union{Tuple,NamedTuple,AbstractArray} && return map(item -> map_numbers(f, item), x)
    throw(ArgumentError(lazy"a $(typeof(x)) cannot be sent to other hosts. Use numbers, arrays, and tuples of them"))
end

"As in core/support/movement.h."
const SUM, GATHER, EXCHANGE = 0, 1, 3

"What MPI adds as Julia does."
const Summable = Union{Float32,Float64,Int32,Int64,UInt32,UInt64}

combine_hosts(::typeof(+), x::Array{<:Union{Summable,Complex{<:Summable}}}) = move(SUM, x, size(x))

function combine_hosts(op::Any, x::Array)::Array
    columns = reshape(gather_hosts(x), length(x), host_count())
    total = columns[:, 1]
    for host in 2:host_count()
        total = map(op, total, columns[:, host])
    end
    return reshape(total, size(x))
end

gather_hosts(x::Array)::Array = move(GATHER, x, (size(x)..., host_count()))

function move(movement::Int, x::Array{T}, dims::Dims, to::Int = NOBODY, from::Int = NOBODY)::Array{T} where {T}
    T <: Real && return move!(Array{T}(undef, dims), movement, x, to, from)
    return map(complex, move(movement, map(real, x), dims, to, from), move(movement, map(imag, x), dims, to, from))
end

function move!(y::Array{T}, movement::Int, x::Array{T}, to::Int, from::Int)::Array{T} where {T}
    join_hosts()
    @core move_among_hosts(y::Any, x::Any, movement::UInt8, to::Int64, from::Int64)
    return y
end

new_conversation()::Base.RefValue{Int} = Ref(0)

Rules.@rule function Offload.move!(y::Array{T}, movement::Int, x::Array{T}, to::Int, from::Int) where {T}
    token = Primitives.per_call(new_conversation, new_conversation)
    return Primitives.collective!(y, token, movement, host_count(), to, from, x)
end
