"A method call on the way to a [`CompileError`](@ref)."
struct CallSite
    method::Method
    file::Symbol
    line::Int
    statement::Int  # in the method's lowered code, or 0 if that is not known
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

"Where an object that a program reads is, such as `(argument 2).weight`."
struct InputPath
    argument::Union{Int,Nothing}  # the positional one that it is within, if any
    root::String  # what the core calls that, or the global or constant in its place
    steps::String  # the fields and indices from there
    field::Union{Symbol,Nothing}  # the last of those, if it is a field
end

Base.print(io::IO, path::InputPath) = print(io, path.root, path.steps)

"""
    Offload.SignatureMismatch

A [`Program`](@ref) was called with other types, sizes or aliasing than it was compiled for, or something that it
assumed has changed. Nothing has run.
"""
struct SignatureMismatch <: Exception
    reason::String
    kind::Symbol  # as in core/signature/binder.h, or :keywords or :redefined
    input::Union{InputPath,Nothing}
    complaint::String  # the reason, less its subject
    rank::Int  # of the array that was found, if its size differs
end

SignatureMismatch(kind::Symbol, reason::String) = SignatureMismatch(reason, kind, nothing, reason, 0)

function SignatureMismatch(kind::Symbol, input::Union{InputPath,Nothing}, complaint::String, rank::Int)
    return SignatureMismatch(string(something(input, "it"), " ", complaint), kind, input, complaint, rank)
end

"""
    Offload.DeviceError

The core library or a device's plugin is missing, or the device could not compile or run a program.
"""
struct DeviceError <: Exception
    message::String
    is_out_of_memory::Bool
end

DeviceError(message::String) = DeviceError(message, false)
out_of_memory(detail::String)::DeviceError = DeviceError("the device is out of memory: " * detail, true)

"""
    Offload.InternalError

A bug in Offload.
"""
struct InternalError <: Exception
    message::String
end

"The most calls that the message of a `CompileError` lists."
const SHOWN_CALLS = 24

"Whether it is part of Julia, of a standard library or of Offload."
function is_library(inner::Module)::Bool
    root = owner_of(inner)
    return root in (Core, Base, Offload) || startswith(something(pathof(root), ""), Sys.STDLIB)
end

is_library(name::GlobalRef)::Bool = is_library(binding_owner(name))

function binding_owner(name::GlobalRef)::Module
    try
        return Base.binding_module(name.mod, name.name)
    catch exception  # A constant that several modules export has no single owner.
        return exception isa ErrorException ? name.mod : rethrow()
    end
end

# By the file, since the methods that a package generates from the user's code have the user's lines.
function is_in_script(site::CallSite)::Bool
    file = Base.fixup_stdlib_path(string(site.file))
    sources = [dirname(pathof(root)) for root in Base.loaded_modules_array() if pathof(root) !== nothing]
    is_in(folder::String) = startswith(file, joinpath(folder, ""))
    any(is_in, sources) && return false
    return isabspath(file) || !isfile(Sys.BINDIR, Base.DATAROOTDIR, "julia", "base", file)
end

"The innermost call outside Julia's own code and, if that is in a package, the innermost in a script."
function users_sites(stack::Vector{CallSite})::Vector{CallSite}
    sites = filter(site -> !is_library(site.method.module), stack)
    return isempty(sites) ? sites : sites[unique([1, something(findfirst(is_in_script, sites), 1)])]
end

short_path(file::String)::String = Base.contractuser(Base.fixup_stdlib_path(file))
location(site::CallSite)::String = string(short_path(string(site.file)), ":", site.line)

# The body of a method with keywords is a function named like `#f#1`.
name_of(site::CallSite)::String = replace(string(site.method.name), r"^#([^#\d][^#]*)#\d+$" => s"\1")

function headline(error::CompileError)::String
    places = ["\n  in $(name_of(site)) at $(location(site))" for site in users_sites(error.stack)]
    return "Offload cannot compile " * error.construct * join(places)
end

function Base.showerror(io::IO, error::CompileError)
    print(io, "CompileError: ", headline(error), "\n", error.hint, "\n\nCalls, innermost first:")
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
