# Reading JPEG and PNG files, through libjpeg-turbo and libpng.

using Libdl: dlopen, dlsym

const MAX_PIXELS = 250_000_000

"A library from those that `make images` fetches, or else from the system's."
function image_library(file::String, package::String)::Ptr{Cvoid}
    fetched = joinpath(dirname(@__DIR__), "build", "deps", "images", "lib", file)
    library = dlopen(isfile(fetched) ? fetched : file; throw_error = false)
    remedy = "Run `make images`, or install $package."
    return @something library throw(ArgumentError("$file is needed to read this image. $remedy"))
end

"The red, green and blue of each pixel, as `(3, width, height)`. What is transparent is white."
function read_image(path::String)::Array{UInt8,3}
    fail(problem::String) = throw(ArgumentError("cannot read the image $path: $problem"))
    isfile(path) || fail("there is no such file")
    bytes = try
        read(path)
    catch exception
        exception isa SystemError ? fail(Libc.strerror(exception.errnum)) : rethrow()
    end
    first(bytes, 3) == b"\xff\xd8\xff" && return decode_jpeg(bytes, fail)
    first(bytes, 4) == b"\x89PNG" && return decode_png(bytes, fail)
    return fail("it is neither a JPEG nor a PNG")
end

function white_image(width::Integer, height::Integer, fail::Function)::Array{UInt8,3}
    0 < Int(width) * Int(height) <= MAX_PIXELS || fail("it is $width×$height, and may have 1 to $MAX_PIXELS pixels")
    return fill(0xff, 3, width, height)
end

function decode_jpeg(bytes::Vector{UInt8}, fail::Function)::Array{UInt8,3}
    entry = Base.Fix1(dlsym, image_library("libturbojpeg.so.0", "libturbojpeg0"))
    decoder = @ccall $(entry(:tjInitDecompress))()::Ptr{Cvoid}
    decoder == C_NULL && throw(OutOfMemoryError())
    check(status::Cint) = status == 0 ||
        fail(unsafe_string(@ccall $(entry(:tjGetErrorStr2))(decoder::Ptr{Cvoid})::Cstring))
    try
        width, height, unused = Ref{Cint}(0), Ref{Cint}(0), Ref{Cint}(0)
        check(@ccall $(entry(:tjDecompressHeader3))(
            decoder::Ptr{Cvoid}, bytes::Ptr{UInt8}, length(bytes)::Culong,
            width::Ref{Cint}, height::Ref{Cint}, unused::Ref{Cint}, unused::Ref{Cint},
        )::Cint)
        pixels = white_image(width[], height[], fail)
        pitch = format = flags = 0  # rows without gaps, of RGB, by the default methods
        check(@ccall $(entry(:tjDecompress2))(
            decoder::Ptr{Cvoid}, bytes::Ptr{UInt8}, length(bytes)::Culong, pixels::Ptr{UInt8},
            width[]::Cint, pitch::Cint, height[]::Cint, format::Cint, flags::Cint,
        )::Cint)
        return pixels
    finally
        @ccall $(entry(:tjDestroy))(decoder::Ptr{Cvoid})::Cint
    end
end

"libpng's `png_image`."
@kwdef mutable struct PngImage
    opaque::Ptr{Cvoid} = C_NULL
    version::UInt32 = 1
    width::UInt32 = 0
    height::UInt32 = 0
    format::UInt32 = 0
    flags::UInt32 = 0
    colormap_entries::UInt32 = 0
    warning_or_error::UInt32 = 0
    message::NTuple{64,UInt8} = ntuple(Returns(0x00), 64)
end

const PNG_FORMAT_RGB = 0x02
const PNG_IMAGE_FLAG_16BIT_sRGB = 0x04

function decode_png(bytes::Vector{UInt8}, fail::Function)::Array{UInt8,3}
    entry = Base.Fix1(dlsym, image_library("libpng16.so.16", "libpng16-16"))
    image = PngImage()
    check(status::Cint) = status != 0 || fail(String(collect(Iterators.takewhile(!iszero, image.message))))
    GC.@preserve bytes try
        check(@ccall $(entry(:png_image_begin_read_from_memory))(
            image::Ref{PngImage}, bytes::Ptr{UInt8}, length(bytes)::Csize_t,
        )::Cint)
        pixels = white_image(image.width, image.height, fail)
        image.format = PNG_FORMAT_RGB
        image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB
        check(@ccall $(entry(:png_image_finish_read))(
            image::Ref{PngImage}, C_NULL::Ptr{Cvoid}, pixels::Ptr{UInt8}, 0::Int32, C_NULL::Ptr{Cvoid},
        )::Cint)
        return pixels
    finally
        @ccall $(entry(:png_image_free))(image::Ref{PngImage})::Cvoid
    end
end
