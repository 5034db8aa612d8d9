# Runs assertions from the installed Julia's own tests through Offload, with their operands as run-time inputs.
#
#   main.jl COUNT [AREA...]    that many from each area, evenly spaced
#   main.jl FILE:LINE...       only these, such as reduce.jl:20 or LinearAlgebra/lu.jl:64
#
# It fails if any is wrong.

module Worker
include("protocol.jl")
end

using .Worker: Compiling, Outcome, Running, Verdict, assertion_lines, parse_file
using .Worker: constant, failed, flipped, identical, refused, wrong
using Serialization


const AREAS = [
    "arrays" => ["arrayops", "abstractarray"],
    "broadcast" => ["broadcast"],
    "reductions" => ["reduce", "reducedim"],
    "numbers" => ["numbers", "int", "intfuncs", "floatfuncs", "complex", "rational", "math"],
    "LinearAlgebra" => "LinearAlgebra/" .* ["generic", "dense", "matmul", "adjtrans", "diagonal", "symmetric",
                                            "tridiag", "uniformscaling", "lu", "cholesky", "qr", "svd", "eigen"],
]

"A worker that is silent for longer has hung."
const PATIENCE_SECONDS = 90

function path_of(file::String)::String
    folder = isempty(dirname(file)) ? joinpath(Sys.BINDIR, Base.DATAROOTDIR, "julia") :
        joinpath(Sys.STDLIB, dirname(file))
    path = normpath(folder, "test", basename(file))
    return isfile(path) ? path : error("this Julia has no $path: it may have been installed without its tests")
end

"Pass each of a new worker's messages to `receive`, and return whether it finished."
function run_worker(receive, job::Tuple)::Bool
    # Each function runs only once or twice, so Julia's interpreter is done sooner than its compiler.
    worker = open(`$(Base.julia_cmd()) --startup-file=no --compile=min -O0 $(joinpath(@__DIR__, "worker.jl"))`, "r+")
    serialize(worker, job)
    while true
        watchdog = Timer(_ -> kill(worker, Base.SIGKILL), PATIENCE_SECONDS)
        has_ended = eof(worker)
        close(watchdog)
        has_ended && return success(worker)
        receive(deserialize(worker))
    end
end

"The worst verdict for each of the lines that was reached with operands. A new worker takes over from one that is lost."
function check_file(file::String, lines::Vector{Int})::Vector{Verdict}
    verdicts, left_out, last_step = Verdict[], Int[], Ref{Any}(nothing)
    statement = Ref(0)
    function receive(message)
        last_step[] = message
        message isa Running && (statement[] = message.statement)
        message isa Verdict && push!(verdicts, message)
    end
    while !run_worker(receive, (path_of(file), setdiff(lines, (verdict.line for verdict in verdicts)), left_out))
        if last_step[] isa Compiling
            push!(verdicts, Verdict(last_step[].line, failed, "a crash or a hang"))
        else
            statement[] in (0, left_out...) && error("the worker for $file does not start")
            push!(left_out, statement[])
        end
        last_step[] = nothing
    end
    return sort!(unique(v -> v.line, sort!(verdicts; by = v -> v.outcome, rev = true)); by = v -> v.line)
end

function check_places(places::Vector{Tuple{String,Int}})::Vector{Outcome}
    outcomes = Outcome[]
    for file in unique(first.(places)), verdict in check_file(file, [line for (name, line) in places if name == file])
        push!(outcomes, verdict.outcome)
        verdict.outcome > identical || continue
        details = verdict.outcome < flipped ? "" : replace(verdict.details, r"^(?=.*\n)|\n" => "\n    ")
        println("$file:$(verdict.line): $(verdict.outcome) $details")
        flush(stdout)
    end
    return outcomes
end

function sample(names::Vector{String}, count::Int)::Vector{Tuple{String,Int}}
    places = [(file, line) for file in names .* ".jl" for line in assertion_lines(parse_file(path_of(file)))]
    return count >= length(places) ? places : places[cld.((1:count) .* length(places), count)]
end

function summarize(name::String, outcomes::Vector{Outcome})
    counted = filter(!=(constant), outcomes)
    share = round(100 * count(<(refused), counted) / length(counted); digits = 1)
    counts = ["$(count(==(kind), outcomes)) $kind" for kind in instances(Outcome) if kind in counted]
    println("$name: $(length(counted)) with run-time inputs, of which $share% compile whole: ", join(counts, ", "))
end

function main(arguments::Vector{String})::Int
    count = isempty(arguments) ? nothing : tryparse(Int, arguments[1])
    places = match.(r"^(.+\.jl):(\d+)$", arguments)
    results = if count !== nothing && count > 0 && arguments[2:end] ⊆ first.(AREAS)
        chosen = filter(area -> length(arguments) == 1 || first(area) in arguments, AREAS)
        [area => check_places(sample(names, count)) for (area, names) in chosen]
    elseif !isempty(places) && nothing ∉ places
        ["chosen" => check_places([(String(place[1]), parse(Int, place[2])) for place in places])]
    else
        println(stderr, "usage: main.jl COUNT [", join(first.(AREAS), " | "), "]...\n       main.jl FILE:LINE...")
        return 2
    end
    foreach(result -> summarize(result...), results)
    outcomes = mapreduce(last, vcat, results)
    length(results) > 1 && summarize("all", outcomes)
    return any(>=(wrong), outcomes) ? 1 : 0
end

exit(main(ARGS))
