# An extension that fails to load only logs that, and a misspelt name in a rule shows only when the rule is reached.

import AbstractFFTs, Flux, Lux, SpecialFunctions

@testset "$name" for name in keys(Base.parsed_toml(joinpath(pkgdir(Offload), "Project.toml"))["extensions"])
    extension = Base.get_extension(Offload, Symbol(name))
    @test extension isa Module
    @test [method => name for method in methods_in([extension]) for name in undefined_names(method)] == []
    @test detect_ambiguities(extension) == []
end
