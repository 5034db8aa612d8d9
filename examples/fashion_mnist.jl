# Trains a convolutional network on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017; MIT licence). The loss, its gradient
# and Adam's update are one executable, which changes the parameters where they are, on the device.
#
#   scripts/julia examples/fashion_mnist.jl [FOLDER]
#
# FOLDER has the data set's four IDX files, plain or gzipped. The default is where Debian's `dataset-fashion-mnist` puts
# them. The losses are plotted in fashion_mnist.svg.

using Random: randperm

include("common.jl")
include("vgg19_gradient.jl")

const DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist"
const BATCH = 100

"The array of bytes in an IDX file of `rank` dimensions, with its dimensions reversed."
function read_idx(folder::String, name::String, rank::Int)::Array{UInt8}
    path = joinpath(folder, name)
    isfile(path) || (path *= ".gz")
    isfile(path) || throw(ArgumentError("$folder has no $name. Install dataset-fashion-mnist, or name a folder"))
    bytes = endswith(path, ".gz") ? read(ignorestatus(`gzip --decompress --stdout $path`)) : read(path)
    header = 4 * (1 + rank)
    is_idx = length(bytes) >= header && bytes[1:4] == [0, 0, 8, rank]
    is_idx || throw(ArgumentError("$path is not an IDX file of bytes"))
    dims = reverse(Int.(ntoh.(reinterpret(UInt32, bytes[5:header]))))
    length(bytes) - header == prod(big, dims) || throw(ArgumentError("$path is cut short, or too long for its header"))
    return reshape(bytes[header+1:end], dims...)
end

"The images, as `(28, 28, 1, count)`, and their labels from 1 to 10."
function read_set(folder::String, prefix::String)
    images, labels = read_idx(folder, "$prefix-images-idx3-ubyte", 3), read_idx(folder, "$prefix-labels-idx1-ubyte", 1)
    fits = size(images) == (28, 28, length(labels)) && length(labels) >= BATCH && all(<(10), labels)
    fits || throw(ArgumentError("$folder needs at least $BATCH $prefix images of 28×28, with labels below 10"))
    return reshape(images, 28, 28, 1, :), labels .+ 0x01
end

function network(rng::AbstractRNG)
    stage(channels::Pair) = (Conv(rng, (3, 3), channels, relu; pad = 1), MaxPool((2, 2)))
    features = (stage(1 => 16)..., stage(16 => 32)..., flatten)
    return Chain((features..., Dense(rng, 7 * 7 * 32 => 128, relu), Dense(rng, 128 => 10)))
end

standardize(images::AbstractArray{UInt8}) = (images .- 73.0f0) ./ 90.0f0

"One step of training, with a rate that falls to zero over `Steps`. Returns the loss."
function train!(model::Chain, adam::Adam, images::AbstractArray, labels::AbstractVector, ::Val{Steps}) where {Steps}
    value, (gradient, _, _) = Offload.value_and_gradient(loss, model, standardize(images), labels; wrt = 1)
    update!(adam, parameters(model), parameters(gradient), t -> 0.003f0 * (1 - (t - 1) / Steps))
    return value
end

function count_right(model::Chain, images::AbstractArray, labels::AbstractVector)::Int
    return count(map(argmax, eachcol(model(standardize(images)))) .== labels)
end

"Train on the device, and return the test accuracy, the losses, and what `Offload.stats()` grew by for each step."
function fit(folder::String; epochs::Int = 4)
    (images, labels), (test_images, test_labels) = read_set(folder, "train"), read_set(folder, "t10k")
    rng = Xoshiro(1)
    initial = network(rng)
    model, adam = to_device(initial), to_device(Adam(parameters(initial)))
    batches(order::AbstractVector{Int}) = Iterators.partition(order[1:end-end%BATCH], BATCH)
    steps = epochs * (length(labels) ÷ BATCH)

    losses, before = Float32[], Offload.stats()
    for epoch in 1:epochs, batch in batches(randperm(rng, length(labels)))
        push!(losses, @offload train!(model, adam, images[:, :, :, batch], labels[batch], Val(steps)))
        show_progress(length(losses), steps, @sprintf("epoch %d, loss %.3f", epoch, losses[end]))
    end
    per_step = map((a, b) -> (a - b) / steps, Offload.stats(), before)

    tested = batches(eachindex(test_labels))
    right = sum(batch -> @offload(count_right(model, test_images[:, :, :, batch], test_labels[batch])), tested)
    return right / (BATCH * length(tested)), losses, per_step
end

function main(arguments::Vector{String})::Int
    length(arguments) <= 1 || (println(stderr, "usage: fashion_mnist.jl [FOLDER]"); return 2)
    (accuracy, losses, per_step), seconds = try
        @timed fit(get(arguments, 1, DEBIAN_FOLDER))
    catch exception
        exception isa ArgumentError || rethrow()
        println(stderr, "error: ", exception.msg)
        return 1
    end
    plot_losses("fashion_mnist.svg", losses, "Fashion-MNIST: training loss")
    @printf("\nTest accuracy %.2f%%, after %.0f s. The losses are in fashion_mnist.svg.\n", 100 * accuracy, seconds)
    @printf("Each step: %g execution, %g bytes to the device (a batch is %d), %g back (the loss and an error flag).\n",
            per_step.executions, per_step.bytes_to_device, BATCH * (28 * 28 + 1), per_step.bytes_to_host)
    return 0
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
