# The files of a pretrained model, from a folder or from Hugging Face.

using Downloads: Downloads, RequestError

hub_home()::String = get(ENV, "HF_HOME", joinpath(get(ENV, "XDG_CACHE_HOME", expanduser("~/.cache")), "huggingface"))

"""
    model_file(source, name) -> path

The file `name` of a model. `source` is a folder, or a repository such as `"openai-community/gpt2"`, whose file is
downloaded unless it is in a cache: ours, or that of Hugging Face's Python libraries.
"""
function model_file(source::String, name::String)::String
    if isdir(source)
        path = joinpath(source, name)
        return isfile(path) ? path : throw(ArgumentError("the folder $source has no $name"))
    end
    is_repository = occursin(r"^\w[\w.-]*/\w[\w.-]*$"a, source)
    is_repository || throw(ArgumentError("$source is neither a folder nor a repository's name, which is OWNER/MODEL"))

    path = joinpath(hub_home(), "assets", "offload", source, name)
    isfile(path) && return path
    shared = in_pythons_cache(source, name)
    shared === nothing || return shared
    if lowercase(get(ENV, "HF_HUB_OFFLINE", "")) in ("1", "on", "yes", "true")
        throw(ArgumentError("$name of $source is not in the cache, and HF_HUB_OFFLINE forbids downloading it"))
    end
    endpoint = rstrip(get(ENV, "HF_ENDPOINT", "https://huggingface.co"), '/')
    download_whole("$endpoint/$source/resolve/main/$name", path)
    return path
end

function in_pythons_cache(repository::String, name::String)::Union{String,Nothing}
    cache = get(ENV, "HF_HUB_CACHE", joinpath(hub_home(), "hub"))
    folder = joinpath(cache, "models--" * replace(repository, "/" => "--"))
    head = joinpath(folder, "refs", "main")
    isfile(head) || return nothing
    path = joinpath(folder, "snapshots", readchomp(head), name)
    return isfile(path) ? path : nothing
end

"Download under another name, so that there is a file at `path` only once all of it has come."
function download_whole(url::String, path::String)::Nothing
    partial = "$path.$(gethostname()).$(getpid()).part"
    # Ctrl-C ends a script without running its `finally`.
    discard() = rm(partial; force = true)
    atexit(discard)
    try
        remove_abandoned_downloads(mkpath(dirname(path)))
        Downloads.download(url, partial; progress = byte_progress(basename(path)))
        mv(partial, path; force = true)
    catch exception
        exception isa Union{RequestError,Base.IOError,SystemError} || rethrow()
        throw(ArgumentError("cannot download $url: $(download_problem(exception))"))
    finally
        isdir(dirname(path)) && discard()
    end
    return nothing
end

"Remove what processes of this machine were downloading when they were killed."
function remove_abandoned_downloads(folder::String)::Nothing
    for name in readdir(folder)
        found = match(r"." * ".$(gethostname())." * r"(\d+)\.part$", name)
        found === nothing || isdir("/proc/$(found[1])") || rm(joinpath(folder, name); force = true)
    end
    return nothing
end

download_problem(exception::Union{Base.IOError,SystemError})::String = sprint(showerror, exception)

function download_problem(exception::RequestError)::String
    status = exception.response.status
    status in (401, 403, 404) && return "there is no such public model or file (HTTP $status)"
    status >= 400 && return "the server failed (HTTP $status)"
    return "$(exception.message). Check the network, or name a folder that has the model's files."
end

"A callback for `Downloads.download` that draws a bar, for a file of a megabyte or more."
function byte_progress(name::String)::Function
    shown = Ref(0)
    return function (total::Integer, received::Integer)
        total < 10^6 && return nothing
        while shown[] < 100 * received ÷ total
            show_progress(shown[] += 1, 100, "$name, $(total ÷ 10^6) MB")
        end
    end
end
