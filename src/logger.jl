# What compiled code asks of the logger, and tells it, on the host. rules/effects/logging.jl has the other side.

using Base.CoreLogging: CoreLogging, LogLevel

"`question(args...)`, whose answer depends on the logger. A program that has asked it asks again before each call."
ask_logger(question::Function, args::Any...)::Bool = question(args...)

function is_enabled(level::LogLevel, group::Any, mod::Any)::Bool
    level.level >= CoreLogging._min_enabled_level[] || return false
    return CoreLogging.current_logger_for_env(level, group, mod) !== nothing
end

is_wanted(message::Any...)::Bool = invokelatest(CoreLogging.shouldlog, CoreLogging.current_logger(), message...)
catches_exceptions()::Bool = invokelatest(CoreLogging.catch_exceptions, CoreLogging.current_logger())

function log_now(
    extra::NamedTuple, level::Any, message::Any, mod::Any, group::Any, id::Any, file::Any, line::Any,
)::Nothing
    CoreLogging.@logmsg level message _module = mod _group = group _id = id _file = file _line = line extra...
    return nothing
end

"Have the logger report that computing a message threw `exception`."
function log_failure(level::Any, mod::Any, group::Any, id::Any, file::Any, line::Any, exception::Any)::Nothing
    CoreLogging.@logmsg level throw(exception) _module = mod _group = group _id = id _file = file _line = line
    return nothing
end

"The logger that compiled code sees. Julia gets it if a section ends within a message, so it passes everything on."
struct CompilingLogger end

CoreLogging.shouldlog(::CompilingLogger, message::Any...)::Bool = is_wanted(message...)
CoreLogging.catch_exceptions(::CompilingLogger)::Bool = catches_exceptions()
CoreLogging.handle_message(::CompilingLogger, record::Any...; extra...)::Nothing = log_now(values(extra), record...)
