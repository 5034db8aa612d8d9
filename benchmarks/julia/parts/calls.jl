# Many calls of a compiled function on two small arrays, which are on the device as its result is.

using Offload

workload_arrays()::Tuple = (Float32.(1:16), Float32.(17:32))

function prepare(::String, ::String, calls::Int)
    x, y = to_device.(workload_arrays())
    seconds = @elapsed program = Offload.compile((x, y) -> x .* y .+ 1, x, y)
    return () -> to_host(repeat_calls(program, x, y, calls)), seconds
end

function repeat_calls(program::Any, x::Any, y::Any, calls::Int)
    for _ in 2:calls
        program(x, y)
    end
    return program(x, y)
end

function export_workload(folder::String, ::Vector{Int})::Dict
    arrays = zip(("x", "y"), workload_arrays())
    return Dict("arrays" => Dict(name => export_array(folder, name, array) for (name, array) in arrays))
end
