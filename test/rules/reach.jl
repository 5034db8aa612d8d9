# Which rules a compilation reached, from the method lookups that it recorded in order to notice redefinitions.

"The rules that Offload and its loaded extensions define. Optional arguments make several of one definition."
function all_rules()
    is_ours(method) = Base.moduleroot(method.module) === Offload || Offload.is_extension(method.module)
    return filter(is_ours, collect(methods(Offload.Rules.rule)))
end

"Whether a rule needs none of the packages in test/packages."
is_standard(rule::Method) = Base.moduleroot(rule.module) === Offload || nameof(rule.module) === :OffloadStatisticsExt

# A question is an answer, a function and its arguments.
is_reflection(question::Core.SimpleVector) = question[2] === Offload.lookup || question[2] === Offload.binding
signature_of(question::Core.SimpleVector) = Tuple{Any[Core.Typeof(question[i]) for i in 2:length(question)]...}

function reached_rules(assumptions::Offload.Assumptions)
    questions = assumptions.questions
    folded = Set{Any}(signature_of(question) for question in questions if !is_reflection(question))
    reached = Set{Method}()
    for question in questions
        question[2] === Offload.lookup && question[1] !== nothing || continue
        _, signature, _, folds, _, _, rule = question[1]
        types = signature.parameters
        # A call on constants may have run natively, without its rule.
        rule === nothing || folds && signature in folded || push!(reached, rule[1])
        # One rule calls another by name to hand on keywords, or to leave out a user's.
        from = types[1] === typeof(Core.kwcall) ? 3 : 1
        if length(types) > from && types[from] === typeof(Offload.Rules.rule)
            push!(reached, which(Tuple{types[from:end]...}))
        end
    end
    return reached
end

"The same for a call that `compile` throws on, and so gives no program for."
function reached_rules(@nospecialize(f), @nospecialize(args))
    assumptions = Offload.Assumptions()
    try
        Offload.translate(Offload.call_vector(f, (;), args), Offload.Options(), assumptions)
    catch exception
        exception isa Offload.CompileError || rethrow()
    end
    return reached_rules(assumptions)
end
