# Whether the logger wants a message is asked during compilation, and again before each call. So a message that is off
# leaves no trace in the program, and an executable applies only while the answers stay the same. A message that is on
# is recorded as printing is.

using Base.CoreLogging: CoreLogging, LogLevel
using ..Offload: Offload, CompilingLogger, ask_logger, log_now

@folds Offload ask_logger

# `is_enabled` tests this limit, which spares a program an input.
@rule function Base.getindex(level::Threads.Atomic{Int32})
    return level === CoreLogging._min_enabled_level ? typemin(Int32) : load_atomic(level)
end

@rule function Base.CoreLogging.current_logger_for_env(level::LogLevel, group::Any, mod::Any)
    is_off = is_static((level, group, mod)) && !ask_logger(Offload.is_enabled, level, group, mod)
    return is_off ? nothing : CompilingLogger()
end

is_usually_on(level::Any)::Bool = convert(LogLevel, level) >= CoreLogging.Info

# Many loggers enable every level, and turn down libraries' debug messages here. They also turn down a message that has
# reached its `maxlog`, which is no reason to compile again if the message is usually on.
@rule Offload function (::typeof(CoreLogging.shouldlog))(::CompilingLogger, level::Any, origin::Any...)
    return !is_static((level, origin)) || is_usually_on(level) || ask_logger(Offload.is_wanted, level, origin...)
end

@rule function Base.CoreLogging.handle_message_nothrow(::CompilingLogger, record::Any...)
    return later(log_now, nothing, (;), record...)
end

# A notice that is given only a few times anyway is left to the compilation, and so suits any device.
@rule Base function (::typeof(Core.kwcall))(
    keywords::NamedTuple, ::typeof(CoreLogging.handle_message_nothrow), ::CompilingLogger, record::Any...,
)
    is_notice = haskey(keywords, :maxlog) && is_static((keywords.maxlog, record)) && record[2] isa String &&
                is_usually_on(record[1]) && Primitives.branches() == 0
    is_notice && return deferred(Nothing, log_now, (; keywords.maxlog), record...)
    return later(log_now, nothing, keywords, record...)
end

@rule function Base.CoreLogging.logging_error(
    ::CompilingLogger, level::Any, mod::Any, group::Any, id::Any, file::Any, line::Any, exception::Any, ::Bool,
)
    ask_logger(Offload.catches_exceptions) || throw(exception)
    return later(Offload.log_failure, nothing, level, mod, group, id, file, line, exception)
end

@folds Base Base.fixup_stdlib_path Base.depwarn Core.kwcall(::NamedTuple, ::typeof(Base.depwarn), ::Any...)
