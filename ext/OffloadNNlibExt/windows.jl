# What convolution and pooling share.

function window_of(dims::ConvDims{N})::Ops.Window{N} where {N}
    padding = NNlib.padding(dims)
    low, high = ntuple(d -> padding[2d - 1], Val(N)), ntuple(d -> padding[2d], Val(N))
    return Rules.static_window(Ops.Window(NNlib.kernel_size(dims), NNlib.stride(dims), low, high, NNlib.dilation(dims)))
end

# Only a window that is static gives a bounded image a bounded result.
@rule function NNlib.output_size(dims::ConvDims)
    Primitives.has_varying_inputs() || return Offload.original(NNlib.output_size, dims)
    return Ops.output_size(window_of(dims), NNlib.input_size(dims))
end

"Check the sizes of the images that a window moves over and that it gives, as NNlib does."
function check_images(x::AbstractArray, y::AbstractArray, dims::ConvDims)::Nothing
    batch = size(x, ndims(x))
    check_size("input", x, (NNlib.input_size(dims)..., NNlib.channels_in(dims), batch))
    return check_size("output", y, (NNlib.output_size(dims)..., NNlib.channels_out(dims), batch))
end

function check_size(role::String, array::AbstractArray, expected::Dims)::Nothing
    fixed(n::Int, actual::Int) = Primitives.is_static(actual) ? static(n, "the size of an array") : n
    size(array) == map(fixed, expected, size(array)) && return nothing
    throw(AssertionError(lazy"the $role has size $(size(array)), but must have size $expected"))
end

"`dest = alpha * result + beta * dest`. As in BLAS, a zero `beta` hides the NaNs in `dest`."
function blend!(dest::AbstractArray, result::Array, alpha::Number, beta::Number)
    scaled = Primitives.is_static(alpha) && isone(alpha) ? result : alpha .* result
    return dest .= ifelse.(iszero(beta), scaled, scaled .+ beta .* dest)
end
