# Shows a build's progress. Pkg sends the output of build.jl to a log, so the terminal has to be opened by name.

const CLEAR_LINE = "\r\e[K"

"The controlling terminal, or `devnull` if there is none or if it already shows the whole output."
function open_terminal()::IO
    (stdout isa Base.TTY || get(ENV, "TERM", "") == "dumb") && return devnull
    try
        return open("/dev/tty"; write = true, create = false, truncate = false)
    catch exception
        exception isa SystemError || rethrow()
        return devnull
    end
end

"The step that a line of make's output announces and how far it has come, or `nothing` for any other line."
function parse_progress(line::String)::Union{Nothing,Tuple{String,String}}
    startswith(line, "==> ") && return (line[5:end], "")
    counts = match(r"^\[(\d+)/(\d+)\] (?:Building|Linking)", line)
    return counts === nothing ? nothing : ("Compiling the core", ", $(counts[1]) of $(counts[2])")
end

clock(seconds::Int)::String = string(seconds ÷ 60, ":", lpad(seconds % 60, 2, '0'))

"Run `command` and return whether it succeeded. `log` gets its output, and `terminal` gets one line for each step."
function run_with_progress(command::Cmd, log::IO, terminal::IO)::Bool
    started = time()
    step, detail = "Building Offload's core, which takes some minutes", ""
    function draw(ending::String = "")::Nothing
        print(terminal, "$CLEAR_LINE    [$(clock(floor(Int, time() - started)))] $step$detail$ending")
        flush(terminal)
        return nothing
    end

    output = Pipe()
    process = run(pipeline(command; stdout = output, stderr = output); wait = false)
    close(output.in)
    ticker = Timer(_ -> draw(), 0; interval = 1)
    try
        for line in eachline(output)
            println(log, line)
            flush(log)
            progress = parse_progress(line)
            progress === nothing && continue
            first(progress) == step || draw("\n")
            step, detail = progress
            draw()
        end
    finally
        close(ticker)
        draw("\n")
    end
    return success(process)
end
