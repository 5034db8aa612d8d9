# The clock, and the other figures that `@time` reports.

"A gradient may compute a loop twice. Only the host's answers are remembered for that, and they take longer."
may_read_clock()::Bool = Primitives.order() == 0

function nanoseconds(; is_wall::Bool)::Int
    log = Primitives.per_call(new_log, example_log)
    log[], reading = Primitives.read_clock(log, is_wall)
    return reading
end

@rule Base.time_ns() = may_read_clock() ? nanoseconds(is_wall = false) % UInt64 : ask(UInt64, time_ns)

@rule Base function (::Type{Libc.TimeVal})()
    may_read_clock() || return ask(Libc.TimeVal, Libc.TimeVal)
    return Libc.TimeVal(fldmod(nanoseconds(is_wall = true) ÷ 1000, 1_000_000)...)
end

@rule function Base.time()
    (; sec, usec) = Libc.TimeVal()
    return sec + usec / 1e6
end

# `Dates.now` needs the time zone.
local_time(seconds::Real)::NTuple{9,Int32} = ntuple(Base.Fix1(getfield, Libc.TmStruct(seconds)), Val(9))

@rule Base function (::Type{Libc.TmStruct})(seconds::Real)
    return Libc.TmStruct(ask(NTuple{9,Int32}, local_time, seconds)...)
end

refuse_allocations() = refuse("counting allocations", "Put `@allocated` or `@allocations` around the compiled call.")

@rule Base.allocations(::Any...) = refuse_allocations()
@rule Base.gc_bytes(::Ref{Int64}) = refuse_allocations()

@rule Base.gc_num() = ask(Base.GC_Num, Base.gc_num)
@rule Base.cumulative_compile_time_ns() = ask(NTuple{2,UInt64}, Base.cumulative_compile_time_ns)
@rule Base.cumulative_compile_timing(is_on::Bool) = perform(Nothing, Base.cumulative_compile_timing, is_on)

print_time(stream::IO, options::NamedTuple, figures::Any...)::Nothing = Base.time_print(stream, figures...; options...)
print_times(options::NamedTuple, figures::Any...)::Nothing = Base.timev_print(figures...; options...)

@rule Base function (::typeof(Core.kwcall))(
    options::NamedTuple, ::typeof(Base.time_print), io::Console, figures::Any...,
)
    return later(print_time, io, options, figures...)
end

@rule Base function (::typeof(Core.kwcall))(options::NamedTuple, ::typeof(Base.timev_print), figures::Any...)
    return later(print_times, nothing, options, figures...)
end
