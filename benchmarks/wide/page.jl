# The results of one run as a page of the manual: a chart with a mark for each, and a table.

const TITLES = [
    :loops => "Scalar loops", :arrays => "Broadcasts and reductions", :gradients => "Gradients",
    :algebra => "Dense linear algebra", :batches => "Batches of small systems",
    :algebra_gradients => "Gradients of linear algebra", :orders => "Sorting, selection and scans",
    :sparse => "Sparse matrices",
]

speed(row::Row)::Float64 = row.native / row.program
label(row::Row)::String = strip("$(name_of(row.case)) $(something(row.case.element, ""))")
figure(x::Float64)::String = x >= 9.95 ? string(round(Int, x)) : string(round(x; sigdigits = 2))

"The rows of each kind that has any, under its title."
function sections_of(rows::Vector{Row})::Vector{Pair{String,Vector{Row}}}
    return filter(!isempty ∘ last, [title => filter(row -> row.case.kind === kind, rows) for (kind, title) in TITLES])
end

const LINE, MARGIN, WIDTH = 13, 190, 560  # in pixels
const DECADES = -2:2

function across(ratio::Float64)::Int
    return round(Int, MARGIN + WIDTH * clamp((log10(ratio) - first(DECADES)) / (length(DECADES) - 1), 0, 1))
end

function write_chart(path::String, rows::Vector{Row})::Nothing
    marks, y = IOBuffer(), 3 * LINE
    for (title, own) in sections_of(rows)
        println(marks, "<text x='4' y='$(y += 2 * LINE)' font-weight='bold'>$title</text>")
        for name in unique(name_of(row.case) for row in own)
            println(marks, "<text x='14' y='$(y += LINE)'>$name</text>")
            for row in filter(row -> name_of(row.case) == name, own)
                x, fill = across(speed(row)), is_large(row) ? "#9558b2" : "none"
                println(marks, "<circle cx='$x' cy='$(y - 4)' r='3.5' stroke='#9558b2' fill='$fill'/>")
            end
        end
    end
    open(path, "w") do io
        println(io, "<svg xmlns='http://www.w3.org/2000/svg' width='$(MARGIN + WIDTH + 30)' height='$(y + LINE)' ",
                "font-family='sans-serif' font-size='11'>\n<rect width='100%' height='100%' fill='white'/>")
        println(io, "<text x='$MARGIN' y='$LINE'>Speed over native Julia's. A filled mark is the largest size.</text>")
        for decade in DECADES
            x, colour = across(10.0^decade), decade == 0 ? "black" : "#ddd"
            println(io, "<path d='M$x $(3 * LINE)V$y' stroke='$colour'/>")
            println(io, "<text x='$x' y='$(3 * LINE - 4)' text-anchor='middle'>$(@sprintf("%g", 10.0^decade))×</text>")
        end
        println(io, String(take!(marks)), "</svg>")
    end
    return nothing
end

function mean_and_worst(ratios::Vector{Float64}, worst::Function)::String
    ratios = filter(!isnan, ratios)
    return isempty(ratios) ? "" : "$(figure(exp(sum(log, ratios) / length(ratios)))) ($(figure(worst(ratios))))"
end

function write_summary(io::IO, rows::Vector{Row})::Nothing
    println(io, "| Programs | Ratio | Largest size | Other sizes |\n|---|---|---:|---:|")
    for (title, own) in sections_of(rows)
        kind = first(own).case.kind
        ratios = is_gradient(kind) ? Any[("Time over Julia's plain call", inv ∘ speed, maximum)] :
                 Any[("Speed over Julia's", speed, minimum)]
        haskey(PEERS, kind) && push!(ratios, ("Speed over $(PEERS[kind])", row -> row.peer / row.program, minimum))
        for (text, ratio, worst) in ratios
            cells = (mean_and_worst(Float64[ratio(row) for row in own if is_large(row) == large], worst)
                     for large in (true, false))
            println(io, "| $title | $text | ", join(cells, " | "), " |")
        end
    end
    return nothing
end

function write_table(io::IO, rows::Vector{Row})::Nothing
    println(io, "| Program | Size: Julia's microseconds, and Offload's speed over Julia's |\n|---|---|")
    for name in unique(map(label, rows))
        cell(row::Row) = "$(row.case.size): $(figure(1e6 * row.native)), **$(figure(speed(row)))×**"
        println(io, "| `$name` | ", join((cell(row) for row in rows if label(row) == name), "; "), " |")
    end
    return nothing
end

function write_page(path::String, rows::Vector{Row}, seconds::Float64)::Nothing
    chart = first(splitext(path)) * ".svg"
    write_chart(chart, rows)
    open(path, "w") do io
        println(io, """
            # Figures

            `benchmarks/wide/main.jl --seconds $seconds --page` wrote this page, from one run on $(Sys.CPU_THREADS) cores of \
            an $(Sys.cpu_info()[1].model) (`$(Sys.CPU_NAME)`).
            [Performance](performance.md#plain-julia) has the method. Each ratio is a geometric mean, with the worst in \
            brackets.
            """)
        write_summary(io, rows)
        println(io, "\n![Each program's speed over native Julia's]($(basename(chart)))")
        for (title, own) in sections_of(rows)
            println(io, "\n## $title\n")
            is_gradient(first(own).case.kind) && println(io, "Julia's time is that of the plain call.\n")
            write_table(io, own)
        end
    end
    return nothing
end
