# The training examples, at a small size.

module Fashion
include("../../examples/fashion_mnist.jl")
end

module Ode
include("../../examples/fit_ode.jl")
end

module Orbits
include("../../examples/orbits.jl")
end

module Characters
include("../../examples/char_lstm.jl")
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

@testset "planets are weighed through a simulation with structs" begin
    seen = Orbits.sight(Orbits.simulate(Orbits.TRUTH))
    found, _ = Orbits.fit(Orbits.GUESS, seen)
    @test found ≈ Orbits.TRUTH rtol = 0.01
    path = tempname()
    Orbits.draw(path, seen, Orbits.simulate(Orbits.GUESS), Orbits.simulate(found))
    @test count("<circle", read(path, String)) == length(seen)
end

@testset "an LSTM learns a text by heart" begin
    text, path = "é to be, or not to be: that is the question.\n"^4, tempname()
    write(path, text)
    alphabet, tokens = Characters.read_text(path)
    before = Offload.stats().executions
    model, losses = redirect_stdout(() -> Characters.train(Xoshiro(1), tokens, length(alphabet), 24, 200), devnull)
    @test Offload.stats().executions - before == length(losses)
    @test String(alphabet[Characters.compose(to_host(model), tokens[1], 40, 0.0f0, Xoshiro(1))]) ==
        first(text, 41)[3:end]
    @test agrees(Characters.compose, rng -> (to_host(model), rand(rng, tokens), 40, 1.0f0, rng))

    @test_throws "no file" Characters.read_text(tempname())
    @test_throws "needs more than" Characters.read_text((write(path, "short"); path))
    @test_throws "not text" Characters.read_text((write(path, 0xff, text); path))
end
