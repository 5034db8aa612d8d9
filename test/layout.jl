# The shape of the source tree: small folders, and includes that run one way between them.

const ROOT = pkgdir(Offload)
const MOST_FILES = 30

sources(folder) = filter(endswith(r"\.(h|cpp|jl|py|ir)"), readdir(joinpath(ROOT, folder)))
folders_under(top) = [relpath(folder, ROOT) for (folder, _, _) in walkdir(joinpath(ROOT, top))]

"For each folder of the core, the others that its files include."
function find_includes()
    return Dict(map(folders_under("core")) do folder
        text = join(read(joinpath(ROOT, folder, file), String) for file in sources(folder))
        return folder => setdiff([dirname(found[1]) for found in eachmatch(r"#include \"(core/.*)\"", text)], [folder])
    end)
end

"The folders that `start` includes, at any remove."
function reached_from(start, includes)
    reached = copy(includes[start])
    for folder in reached
        union!(reached, includes[folder])
    end
    return reached
end

in_cycles(includes) = sort!([folder for folder in keys(includes) if folder in reached_from(folder, includes)])

@testset "no folder has more than $MOST_FILES source files" begin
    folders = mapreduce(folders_under, vcat, ["core", "src", "ext", "test", "benchmarks", "examples", "conformance"])
    @test "core/ir/ops" in folders
    @test filter(folder -> length(sources(folder)) > MOST_FILES, folders) == []
end

@testset "includes run one way" begin
    @test in_cycles(Dict("a" => ["b"], "b" => ["c"], "c" => ["b"])) == ["b", "c"]
    includes = find_includes()
    @test in_cycles(includes) == []

    reaches(folder, part) = any(startswith(part), reached_from(folder, includes))
    @test reaches("core/julia", "core/eval")
    # The tool and the C library need neither Julia nor the evaluator, and no target is known to what suits them all.
    @test !any(reaches(folder, part) for folder in ("core/cli", "core/capi"), part in ("core/julia", "core/eval"))
    for folder in ("core/ir/ops", "core/transforms", "core/autodiff", "core/signature", "core/eval")
        @test !any(part -> reaches(folder, part), ("core/targets", "core/kernels", "core/backend", "core/julia"))
    end
end

@testset "the two libraries export different names" begin
    function exported(library)
        lines = readlines(`nm --dynamic --defined-only --extern-only $(joinpath(Offload.core_prefix(), "lib", library))`)
        return [last(split(line)) for line in lines]
    end
    @test "offload_open" in exported("liboffload_run.so")
    @test isdisjoint(exported("liboffload.so"), exported("liboffload_run.so"))
end
