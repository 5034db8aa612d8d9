# Which rules the cases have reached.

function note_reached!(tally, program)
    for (answer, question) in program.executable.assumptions.questions
        question === Offload.lookup && answer !== nothing || continue
        method, _, _, _, _, _, rule = answer
        push!(tally.methods, method)
        rule === nothing || push!(tally.methods, first(rule))
    end
    return union!(tally.operations, string(op.name) for op in Offload.operations(program.executable))
end

"The derivative rules of Offload itself. Those of its extensions are tested in test/packages."
derivative_rules() = filter(rule -> rule.module === Offload.Derivatives, collect(methods(Rules.derivative_rule)))

"The rules that stand for a method of LinearAlgebra, which are differentiated as the code that they are."
function library_rules()
    return filter(collect(methods(Rules.rule))) do rule
        Base.unwrap_unionall(rule.sig).parameters[2] === Val{LinearAlgebra} &&
            basename(string(rule.file)) != "unsupported.jl"
    end
end

"The IR's functions of floats that StableHLO has, from the table in the core."
function float_functions()
    table = read(joinpath(pkgdir(Offload), "core", "ir", "function.cpp"), String)
    return [row[1] for row in eachmatch(r"\"(\w+)\", \d, k(?:Number|Float), \"\w+\"\}", table)]
end

"The derivative rules and IR functions that no case has reached."
function unreached(tally)
    return [string.(setdiff(derivative_rules(), tally.methods)); setdiff(float_functions(), tally.operations)]
end

function report(io, tally)
    (; counts) = tally
    reached(all, seen) = "$(count(in(seen), all)) of $(length(all))"
    println(io, "$(counts[:cases]) cases: $(counts[:right]) derivatives right, $(counts[:nan]) NaN where allowed, ",
            "$(counts[:rough]) at points that are not smooth, $(length(tally.failures)) failures")
    println(io, "Reached ", reached(derivative_rules(), tally.methods), " derivative rules, ",
            reached(float_functions(), tally.operations), " IR functions and ",
            reached(library_rules(), tally.methods), " rules for LinearAlgebra")
end
