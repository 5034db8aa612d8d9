# Writes a workload for the peers: `export.jl WORKLOAD FOLDER BATCH...`.

using TOML

include("layout.jl")
include("parts/$(ARGS[1]).jl")

let folder = mkpath(ARGS[2])
    description = export_workload(folder, parse.(Int, ARGS[3:end]))
    open(io -> TOML.print(io, description), joinpath(folder, "network.toml"), "w")
end
