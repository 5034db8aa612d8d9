@testset "a precompiled package holds programs and arrays" begin
    mktempdir() do folder
        write(joinpath(folder, "Holder.jl"), """
            module Holder
            using Offload
            scale(w, x) = w .* x
            const WEIGHTS = @offload scale(to_device([1.0, 2.0]), 3.0)
            const PROGRAM = Offload.compile(scale, WEIGHTS, [0.0, 0.0])
            const OFFLOADED = offload(scale)
            end
            """)
        script = """
            push!(LOAD_PATH, $(repr(folder)))
            pushfirst!(DEPOT_PATH, $(repr(joinpath(folder, "depot"))))
            using Offload, Holder
            println(Base.isprecompiled(Base.PkgId(Holder)))
            println(to_host(Holder.PROGRAM(Holder.WEIGHTS, [1.0, 2.0])), Holder.OFFLOADED(2, [1, 2]))
            """
        @test in_new_process(script) == ["true", "[3.0, 12.0][2, 4]"]
    end
end
