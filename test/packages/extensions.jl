# An extension that fails to load only logs that, and a misspelt name in a rule shows only when the rule is reached.

import AbstractFFTs, BSON, Flux, JLD2, Lux, SpecialFunctions

# Lux's own methods of Zygote's functions, for a StatefulLuxLayer, clash with any for an argument on the device.
is_nested_gradient(pair) = any(method -> occursin("StatefulLuxLayer", string(method.sig)), pair)

@testset "$name" for name in keys(Base.parsed_toml(joinpath(pkgdir(Offload), "Project.toml"))["extensions"])
    extension = Base.get_extension(Offload, Symbol(name))
    @test extension isa Module
    @test [method => name for method in methods_in([extension]) for name in undefined_names(method)] == []
    @test filter(!is_nested_gradient, detect_ambiguities(extension)) == []
end
