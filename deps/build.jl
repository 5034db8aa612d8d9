# Pkg runs this after `Pkg.add` and for `Pkg.build`. It builds the core for the Julia that is running, in the package's
# own folder. What it prints goes to a log, which Pkg shows if it fails.

include("progress.jl")

const ROOT = dirname(@__DIR__)

Sys.islinux() && Sys.ARCH === :x86_64 || error("Offload needs Linux on x86-64, and this is $(Sys.MACHINE).")
Sys.which("make") === nothing && error("Offload's core is built with make, which is not on PATH. Install it first.")

# Pkg's own load path would keep the build from starting Julia as the user does.
environment = filter(((name, _),) -> name ∉ ("JULIA_LOAD_PATH", "JULIA_PROJECT"), copy(ENV))
make = setenv(`make --directory=$ROOT product JULIA=$(joinpath(Sys.BINDIR, "julia"))`, environment)

if !run_with_progress(make, stdout, open_terminal())
    error("Offload's core could not be built, for the reason above. Mend that, and run `Pkg.build(\"Offload\")`.")
end
