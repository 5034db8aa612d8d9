"""
    Offload.read_json(path)

The value in a JSON file, such as the configuration of a pretrained model. An object becomes a `Dict{String,Any}`
without its `null` members, and an array a `Vector{Any}`. A file that is missing or malformed gives an `ArgumentError`.
"""
read_json(path::AbstractString) = @core read_json(checked_path(path)::Any, Saved.make_row::Any)
