"A method call on the way to a [`CompileError`](@ref)."
struct CallSite
    method::Method
    file::Symbol
    line::Int
end

"""
    Offload.CompileError

Valid Julia that Offload cannot compile. It has the `construct`, a `hint` on what to do about it, and the `stack` of
calls that led there, innermost first.
"""
struct CompileError <: Exception
    construct::String
    hint::String
    stack::Vector{CallSite}
end

"""
    Offload.SignatureMismatch

A [`Program`](@ref) was called with other types, sizes or aliasing than it was compiled for, or something that it
assumed has changed. Nothing has run.
"""
struct SignatureMismatch <: Exception
    reason::String
end

"""
    Offload.DeviceError

The core library or a device's plugin is missing, or the device could not compile or run a program.
"""
struct DeviceError <: Exception
    message::String
end

const OUT_OF_MEMORY = "the device is out of memory: "

out_of_memory(detail::String)::DeviceError = DeviceError(OUT_OF_MEMORY * detail)
is_out_of_memory(error::Any)::Bool = error isa DeviceError && startswith(error.message, OUT_OF_MEMORY)

"""
    Offload.InternalError

A bug in Offload.
"""
struct InternalError <: Exception
    message::String
end

"The most calls that the message of a `CompileError` lists."
const SHOWN_CALLS = 24

function is_users(site::CallSite)::Bool
    root = owner_of(site.method.module)
    root in (Core, Base, Offload) && return false
    return !startswith(something(pathof(root), ""), Sys.STDLIB)
end

function location(site::CallSite)::String
    return string(Base.contractuser(Base.fixup_stdlib_path(string(site.file))), ":", site.line)
end

# The body of a method with keywords is a function named like `#f#1`.
name_of(site::CallSite)::String = replace(string(site.method.name), r"^#([^#\d][^#]*)#\d+$" => s"\1")

function Base.showerror(io::IO, error::CompileError)
    print(io, "CompileError: Offload cannot compile ", error.construct)
    user = findfirst(is_users, error.stack)
    user === nothing || print(io, "\n  in ", name_of(error.stack[user]), " at ", location(error.stack[user]))
    print(io, "\n", error.hint, "\n\nCalls, innermost first:")
    for (i, site) in enumerate(error.stack)
        hidden = SHOWN_CALLS ÷ 2 < i <= length(error.stack) - SHOWN_CALLS ÷ 2
        hidden || print(io, "\n", lpad("[$i]", 6), " ", name_of(site), " at ", location(site))
        hidden && i == SHOWN_CALLS ÷ 2 + 1 && print(io, "\n     ⋮")
    end
end

function Base.showerror(io::IO, error::SignatureMismatch)
    print(io, "SignatureMismatch: ", error.reason, ".\nCompile it again, or use `offload`, which does so as needed.")
end

Base.showerror(io::IO, error::DeviceError) = print(io, "DeviceError: ", error.message)

function Base.showerror(io::IO, error::InternalError)
    println(io, "InternalError: ", error.message)
    print(io, "This is a bug in Offload. Please report it, with the code that caused it.")
end
