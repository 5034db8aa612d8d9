# The training examples, at a small size.

module Fashion
include("../examples/fashion_mnist.jl")
end

module Ode
include("../examples/fit_ode.jl")
end

function write_idx(path, array)
    return write(path, UInt8[0, 0, 8, ndims(array)], hton.(UInt32[reverse(size(array))...]), array)
end

"A data set in which an image's label is the place of its one bright column."
function write_stripes(folder)
    for prefix in ("train", "t10k")
        labels = rand(Xoshiro(length(prefix)), 0x00:0x09, 200)
        write_idx("$folder/$prefix-labels-idx1-ubyte", labels)
        images = [0xff * (x == 2label + 4) for x in 1:28, _ in 1:28, label in labels]
        write_idx("$folder/$prefix-images-idx3-ubyte", images)
    end
end

@testset "training sends only batches and fetches only losses" begin
    folder = mktempdir()
    write_stripes(folder)
    run(`gzip $folder/t10k-labels-idx1-ubyte`)
    accuracy, losses, per_step = redirect_stdout(() -> Fashion.fit(folder; epochs = 10), devnull)
    @test accuracy == 1 && losses[end] < losses[1] / 10
    @test (per_step.executions, per_step.compilations) == (1, 1 / length(losses))
    @test per_step.bytes_to_device == Fashion.BATCH * (28 * 28 + 1)
    @test per_step.bytes_to_host == sizeof(Float32) + sizeof(Int)

    Fashion.plot_losses("$folder/losses.svg", losses, "Stripes")
    @test count(",", match(r"points=\"(.*?)\"", read("$folder/losses.svg", String))[1]) == length(losses)

    labels = "$folder/train-labels-idx1-ubyte"
    write(labels, read(labels)[1:end-1])
    @test_throws "cut short" Fashion.fit(folder)
    @test_throws "has no train-images" Fashion.fit(mktempdir())
end

@testset "an ODE's parameters are found through an adaptive solver" begin
    truth = [1.5, 1.0, 3.0, 1.0]
    @test Ode.fit_parameters(Ode.simulate(truth, 20), [1.2, 0.8, 2.5, 1.3])[1] ≈ truth rtol = 0.01
end
