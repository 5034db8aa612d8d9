# The files of a pretrained model, from a folder or from Hugging Face.

using Downloads: Downloads, RequestError
using Offload

"The folder that a variable names, which may start with `~`."
function folder_from(variable::String, default::String)::String
    given = get(ENV, variable, "")
    return isempty(given) ? default : given == "~" || startswith(given, "~/") ? expanduser(given) : given
end

function hub_home()::String
    return folder_from("HF_HOME", joinpath(folder_from("XDG_CACHE_HOME", expanduser("~/.cache")), "huggingface"))
end

"""
    model_weights(source) -> path

What `Offload.load_safetensors` takes for a model's weights: one file, or the index of several, which are all fetched.
"""
function model_weights(source::String)::String
    whole, index = "model.safetensors", "model.safetensors.index.json"
    path = @something(local_file(source, whole), local_file(source, index), fetch_file(source, whole),
                      fetch_file(source, index), throw(no_file(source, whole)))
    endswith(path, ".json") && !isdir(source) || return path
    for shard in unique(values(Offload.shard_names(path)))
        beside = joinpath(dirname(path), shard)
        isfile(beside) || @something fetch_file(source, shard, beside) throw(no_file(source, shard))
    end
    return path
end

"""
    model_file(source, name) -> path

The file `name` of a model. `source` is a folder, or a repository such as `"openai-community/gpt2"`, whose file is
downloaded unless it is in a cache: ours, or that of Hugging Face's Python libraries.
"""
function model_file(source::String, name::String)::String
    return @something local_file(source, name) fetch_file(source, name) throw(no_file(source, name))
end

function no_file(source::String, name::String)::ArgumentError
    isdir(source) && return ArgumentError("the folder $source has no $name")
    return ArgumentError("cannot download $name of $source: there is no such model or file (HTTP 404)")
end

cached_path(repository::String, name::String)::String = joinpath(hub_home(), "assets", "offload", repository, name)

function local_file(source::String, name::String)::Union{String,Nothing}
    isdir(source) && return isfile(source, name) ? joinpath(source, name) : nothing
    is_repository = occursin(r"^\w[\w.-]*/\w[\w.-]*$"a, source)
    is_repository || throw(ArgumentError("$source is neither a folder nor a repository's name, which is OWNER/MODEL"))
    return isfile(cached_path(source, name)) ? cached_path(source, name) : in_pythons_cache(source, name)
end

"`path`, once the file has been downloaded there, or `nothing` if the source has no such file."
function fetch_file(source::String, name::String, path::String = cached_path(source, name))::Union{String,Nothing}
    isdir(source) && return nothing
    if lowercase(get(ENV, "HF_HUB_OFFLINE", "")) in ("1", "on", "yes", "true")
        throw(ArgumentError("$name of $source is not in the cache, and HF_HUB_OFFLINE forbids downloading it"))
    end
    endpoint = rstrip(get(ENV, "HF_ENDPOINT", "https://huggingface.co"), '/')
    return download_whole("$endpoint/$source/resolve/main/$name", path) ? path : nothing
end

# libcurl drops this header when a redirect leads to another host or port, as those of large files do.
function credentials()::Vector{Pair{String,String}}
    token = strip(get(ENV, "HF_TOKEN", ""))
    all(isprint, token) || throw(ArgumentError("HF_TOKEN has a line break or another control character in it"))
    return isempty(token) ? [] : ["Authorization" => "Bearer $token"]
end

const MOST_ATTEMPTS = 5
const LONGEST_WAIT = 60  # seconds

"Download, and try again while the server says that there are too many requests."
function download_patiently(url::String, path::String, name::String)::Nothing
    for attempt in 1:MOST_ATTEMPTS
        try
            Downloads.download(url, path; headers = credentials(), progress = byte_progress(name))
            return nothing
        catch exception
            exception isa RequestError && exception.response.status == 429 && attempt < MOST_ATTEMPTS || rethrow()
            asked = tryparse(Int, get(Dict(exception.response.headers), "retry-after", ""))
            seconds = clamp(something(asked, 2^(attempt - 1)), 0, LONGEST_WAIT)
            println(stderr, "The server is busy. Trying again for $name in $seconds s.")
            sleep(seconds)
        end
    end
end

function in_pythons_cache(repository::String, name::String)::Union{String,Nothing}
    cache = folder_from("HF_HUB_CACHE", joinpath(hub_home(), "hub"))
    folder = joinpath(cache, "models--" * replace(repository, "/" => "--"))
    head = joinpath(folder, "refs", "main")
    isfile(head) || return nothing
    path = joinpath(folder, "snapshots", readchomp(head), name)
    return isfile(path) ? path : nothing
end

"Download under another name, so that there is a file at `path` only once all of it has come. False for a 404."
function download_whole(url::String, path::String)::Bool
    partial = "$path.$(gethostname()).$(getpid()).part"
    # Ctrl-C ends a script without running its `finally`.
    discard() = rm(partial; force = true)
    atexit(discard)
    try
        remove_abandoned_downloads(mkpath(dirname(path)))
        download_patiently(url, partial, basename(path))
        mv(partial, path; force = true)
    catch exception
        exception isa Union{RequestError,Base.IOError,SystemError} || rethrow()
        exception isa RequestError && exception.response.status == 404 && return false
        throw(ArgumentError("cannot download $url: $(download_problem(exception))"))
    finally
        isdir(dirname(path)) && discard()
    end
    return true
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
    remedy = isempty(credentials()) ? "set HF_TOKEN if it is private or gated" : "HF_TOKEN gives no access to it"
    status in (401, 403) && return "there is no such public model or file (HTTP $status): $remedy"
    status == 429 && return "the server has had too many requests (HTTP 429). Try again later."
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
