# A message is recorded as printing is, and the logger is asked about it afterwards. Two kinds need no record, and so
# suit any device: those below `Info`, which are left out, and those that are given only a few times anyway, which the
# compilation can give.

using Base.CoreLogging: CoreLogging, LogLevel

"The logger that compiled code sees."
struct CompilingLogger end

@rule function Base.CoreLogging.current_logger_for_env(level::LogLevel, ::Any, ::Any)
    return is_static(level) && level < CoreLogging.Info ? nothing : CompilingLogger()
end

CoreLogging.shouldlog(::CompilingLogger, ::Any...)::Bool = true

@rule function Base.CoreLogging.handle_message_nothrow(::CompilingLogger, record::Any...)
    return later(log_now, nothing, (;), record...)
end

@rule Base function (::typeof(Core.kwcall))(
    keywords::NamedTuple, ::typeof(CoreLogging.handle_message_nothrow), ::CompilingLogger, record::Any...,
)
    is_certain = haskey(keywords, :maxlog) && is_static((keywords.maxlog, record)) && Primitives.branches() == 0
    is_certain && return deferred(Nothing, log_now, (; keywords.maxlog), record...)
    return later(log_now, nothing, keywords, record...)
end

function log_now(
    extra::NamedTuple, level::Any, message::Any, mod::Any, group::Any, id::Any, file::Any, line::Any,
)::Nothing
    CoreLogging.@logmsg level message _module = mod _group = group _id = id _file = file _line = line extra...
    return nothing
end

# Messages below this level are left to the logger, which spares a program an input.
@rule function Base.getindex(level::Threads.Atomic{Int32})
    return level === CoreLogging._min_enabled_level ? typemin(Int32) : original(getindex, level)
end

@folds Base Base.fixup_stdlib_path Base.depwarn Core.kwcall(::NamedTuple, ::typeof(Base.depwarn), ::Any...)
