# Bicubic resizing. It rounds as Pillow does, since that made the images that most networks were trained and tested on.

"The kernel of Keys (1981)."
cubic(t::Float64)::Float64 = (x = abs(t); x < 1 ? (1.5x - 2.5) * x^2 + 1 : x < 2 ? ((2.5 - 0.5x) * x - 4) * x + 2 : 0.0)

"The old pixels that make up pixel `i` when `old` of them become `new`, and their weights."
function taps(i::Int, old::Int, new::Int)::Tuple{UnitRange{Int},Vector{Float64}}
    centre, spread = (i - 0.5) * (old / new), max(old / new, 1.0)
    sources = max(trunc(Int, centre - 2spread + 0.5) + 1, 1):min(trunc(Int, centre + 2spread + 0.5), old)
    weights = [cubic((j - 0.5 - centre) / spread) for j in sources]
    return sources, round.(weights ./ sum(weights) .* 2^22, RoundNearestTiesAway) ./ 2^22
end

"Resize the second dimension to `resized` pixels, keep the middle `side` of them, and swap it with the third."
function resize_and_turn(image::Array{UInt8,3}, resized::Int, side::Int)::Array{UInt8,3}
    result = similar(image, size(image, 1), size(image, 3), side)
    margin = round(Int, (resized - side) / 2)
    for i in 1:side
        sources, weights = taps(margin + i, size(image, 2), resized)
        for row in axes(image, 3), channel in axes(image, 1)
            level = sum(weights[k] * image[channel, sources[k], row] for k in eachindex(sources))
            result[channel, row, i] = clamp(floor(level + 0.5), 0, 255)
        end
    end
    return result
end

"The middle `side`×`side` of a `(channels, width, height)` image, once its shorter side has been resized to `shorter`."
function central_square(image::Array{UInt8,3}, shorter::Int, side::Int)::Array{UInt8,3}
    _, width, height = size(image)
    new_width, new_height = shorter .* (width, height) .÷ min(width, height)
    return resize_and_turn(resize_and_turn(image, new_width, side), new_height, side)
end
