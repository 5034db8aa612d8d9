# What the training examples share: Adam, a progress bar and a plot. All of it is plain Julia.

using Printf: @printf, @sprintf

"The state of Adam (Kingma and Ba, 2015) for a tuple of arrays."
struct Adam{M<:Tuple,T}
    means::M
    squares::M
    steps::Array{T,0}  # an array, so that it can stay on the device
end

Adam(parameters::Tuple) = Adam(map(zero, parameters), map(zero, parameters), zeros(eltype(first(parameters))))

"Take one step, whose size is `rate` of the number of steps so far."
function update!(adam::Adam{M,T}, parameters::Tuple, gradients::Tuple, rate::Function)::Nothing where {M,T}
    β₁, β₂, ϵ = T(0.9), T(0.999), T(1e-8)
    t = adam.steps[] += 1
    size = T(rate(t)) * sqrt(1 - β₂^t) / (1 - β₁^t)
    foreach(parameters, gradients, adam.means, adam.squares) do p, g, m, v
        @. m = β₁ * m + (1 - β₁) * g
        @. v = β₂ * v + (1 - β₂) * g^2
        @. p -= size * m / (sqrt(v) + ϵ)
    end
    return nothing
end

"Draw a bar that is `done` of `total` full. Where the output is no terminal, write a line for each tenth."
function show_progress(done::Int, total::Int, label::String)::Nothing
    filled = 30 * done ÷ total
    bar = @sprintf("[%s%s] %3d%%  %s", "="^filled, " "^(30 - filled), 100 * done ÷ total, label)
    if stdout isa Base.TTY
        print("\r", bar, done == total ? "\n" : "")
    elseif 10 * done ÷ total > 10 * (done - 1) ÷ total
        println(bar)
    end
    flush(stdout)
    return nothing
end

"Write an SVG plot of positive `losses` against the step, on a logarithmic scale."
function plot_losses(path::String, losses::Vector{<:Real}, title::String)::Nothing
    left, top, width, height = 70, 40, 560, 300
    low, high = extrema(log10, losses)
    x(step::Int) = left + width * (step - 1) / max(length(losses) - 1, 1)
    y(level::Real) = top + height * (high - level) / max(high - low, 1e-3)
    text(x::Real, y::Real, anchor::String, words::Any) = """<text x="$x" y="$y" text-anchor="$anchor">$words</text>"""
    points = join((@sprintf("%.1f,%.1f", x(i), y(log10(loss))) for (i, loss) in enumerate(losses)), " ")
    ticks = (text(left - 6, y(level) + 4, "end", @sprintf("%.2g", 10^level)) for level in range(low, high, 5))
    return write_whole(path, """
        <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 380" font-family="sans-serif" font-size="13">
        <rect width="660" height="380" fill="white"/>
        <rect x="$left" y="$top" width="$width" height="$height" fill="none" stroke="gray"/>
        <polyline points="$points" fill="none" stroke="steelblue"/>
        $(text(left + width / 2, top - 14, "middle", title))
        $(text(left + width / 2, top + height + 24, "middle", "step, 1 to $(length(losses))"))
        $(join(ticks, "\n"))
        </svg>
        """)
end

function write_whole(path::String, text::String)::Nothing
    write("$path.part", text)
    mv("$path.part", path; force = true)
    return nothing
end
