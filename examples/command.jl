# The command line of an example.

"""
    run_command(main, usage, arguments; defaults...) -> exit status

Call `main` with the one argument that is no option, and with each `--name value` as a keyword of its default's type.
An `ArgumentError` is the user's to mend, so it is shown without a stack trace.
"""
function run_command(main::Function, usage::String, arguments::Vector{String}; defaults...)::Int
    "--help" in arguments && (println("usage: ", usage); return 0)
    try
        operand, options = parse_arguments(arguments, NamedTuple(defaults), usage)
        main(operand; options...)
        return 0
    catch exception
        exception isa ArgumentError || rethrow()
        println(stderr, "error: ", exception.msg)
        return 1
    end
end

function parse_arguments(arguments::Vector{String}, options::NamedTuple, usage::String)::Tuple{String,NamedTuple}
    misuse(problem::String) = throw(ArgumentError("$problem\nusage: $usage"))
    operands, rest = String[], copy(arguments)
    while !isempty(rest)
        word = popfirst!(rest)
        startswith(word, r"--[a-z]") || (push!(operands, word); continue)
        name = Symbol(word[3:end])
        haskey(options, name) || misuse("there is no option $word")
        isempty(rest) && misuse("$word needs a value")
        text, T = popfirst!(rest), typeof(options[name])
        value = T === String ? text : @something tryparse(T, text) misuse("$word takes a number of type $T, not $text")
        options = (; options..., name => value)
    end
    length(operands) == 1 || misuse("expected one argument beside the options, and got $(length(operands))")
    return only(operands), options
end
