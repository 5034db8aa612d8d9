function print_heading()::Nothing
    @printf("%-30s %9s %10s %10s %10s %10s %10s %8s %8s\n", "Program (ms)", "size", "Julia", "Program", "@offload",
            "saved",
            "peer", "Julia ÷", "peer ÷")
end

function print_row(row::Row)::Row
    (; case, native, program, offloaded, saved, peer) = row
    @printf("%-30s %9d %10.4f %10.4f %10.4f %10.4f %10.4f %8.2f %8.2f%s\n",
            "$(name_of(case)) $(something(case.element, ""))", case.size,
            1e3 .* (native, program, offloaded, saved, peer)..., native / program, peer / program,
            row.agrees ? "" : "  WRONG")
    flush(stdout)
    return row
end

is_large(row::Row)::Bool = row.case.size == maximum(case.size for case in CASES if case.f === row.case.f)

function print_ratios(title::String, ratio::Function, rows::Vector{Row})::Nothing
    ratios = filter(!isnan, map(ratio, rows))
    isempty(ratios) && return nothing
    @printf("  %-28s %6.2f in geometric mean, from %.2f to %.2f\n", title, exp(sum(log, ratios) / length(ratios)),
            extrema(ratios)...)
end

function print_summary(rows::Vector{Row})::Nothing
    for kind in unique(row.case.kind for row in rows), large in (false, true)
        own = filter(row -> row.case.kind === kind && is_large(row) == large, rows)
        isempty(own) && continue
        println("\n", uppercasefirst(string(kind)), large ? ", large" : ", small")
        for way in (:program, :offloaded, :saved)
            time(row::Row) = getfield(row, way)
            is_gradient(kind) ? print_ratios("$way ÷ Julia's plain call", row -> time(row) / row.native, own) :
            print_ratios("Julia ÷ $way", row -> row.native / time(row), own)
        end
        haskey(PEERS, kind) && print_ratios("$(PEERS[kind]) ÷ program", row -> row.peer / row.program, own)
    end
end
