# Finding out what is offloaded, what is not, and why. explanation_display.jl shows it.

"Some lines of one method, and who runs them. Each note is a label and a text."
struct Stretch
    name::String
    file::String
    lines::UnitRange{Int}
    is_offloaded::Bool
    runs::Union{Int,Nothing}  # nothing if the function was not run
    notes::Vector{Pair{String,String}}
end

"What [`Offload.explain`](@ref) returns."
struct Explanation
    name::Symbol
    is_whole::Bool
    stretches::Vector{Stretch}
end

"""
    Offload.explain(f, args...; kwargs = (;), options...)

What `offload(f)(args...; kwargs...)` does, to show in a terminal or a notebook: which lines run on the device, why
Julia runs the others and how to change that, and each executable's specialised values, loops, kernels, operations and
memory.

A function that compiles whole is not run, unless it always throws and only to find what. Any other is run once, on
copies of the arguments, since its sections depend on the values that reach them. Your global variables and the default
generator are put back afterwards, but what it prints or writes to files has happened.
"""
function explain(@nospecialize(f::Any), @nospecialize(args::Any...); kwargs::Any = (;), options...)::Explanation
    call, chosen = call_vector(f, as_keywords(kwargs), args), Options(; options...)
    executable = translate_whole(call, chosen)
    if executable !== nothing
        always_throws = build(executable)
        stretch = whole_stretch(call, executable)
        always_throws && pushfirst!(stretch.notes, "always throws" => exception_text(executable, call))
        return Explanation(callee_name(f), true, [stretch])
    end
    run = Sections.Run(call, chosen)
    restoring(() -> Sections.run_split(run, copy_of(call)), GlobalState(call))
    found = stretches(run)
    isempty(found) && push!(found, unsplit_stretch(call, Sections.whole_excuse(call, chosen)))
    return Explanation(callee_name(f), false, found)
end

"What a call that never returns throws for these arguments, and at which of the user's lines. It changes nothing."
function exception_text(executable::Executable, call::Vector{Any})::String
    try
        try_run(executable, call, TRIAL)
    catch exception
        exception isa Union{InterruptException,DeviceError,InternalError} && rethrow()
        (; func, file, line) = first(stacktrace(catch_backtrace()))
        place = func === :throw_within ? "" : ", in $func at $(short_path(string(file))):$line"
        return first(split(sprint(showerror, exception), '\n')) * place
    end
    return "an exception"
end

"A deep copy of a call, with the same files and terminals."
function copy_of(call::Union{Vector{Any},Tuple})
    return Base.deepcopy_internal(call, IdDict{Any,Any}(x => x for x in call if x isa Rules.Console))
end

function stretch_of(call::Vector{Any}, is_offloaded::Bool, notes::Vector{Pair{String,String}})::Stretch
    method = called_method(call)
    file, line = method === nothing ? ("", 0) : (short_path(string(method.file)), Int(method.line))
    return Stretch(string(callee_name(call[1])), file, line:line, is_offloaded, nothing, notes)
end

function whole_stretch(call::Vector{Any}, executable::Executable)::Stretch
    return stretch_of(call, true, device_notes(executable, path -> name_in_call(call, path)))
end

unsplit_stretch(call::Vector{Any}, excuse::Sections.Excuse)::Stretch = stretch_of(call, false, host_notes(excuse))

function stretches(run::Sections.Run)::Vector{Stretch}
    visits = filter(visit -> visit.executions + visit.host_runs > 0, collect(values(run.visits)))
    first_seen = IdDict(visit.plan => minimum(v.order for v in visits if v.plan === visit.plan) for visit in visits)
    sort!(visits; by = visit -> (first_seen[visit.plan], visit.part.region.entry))
    found = Stretch[]
    for visit in visits
        visit.executions > 0 && push!(found, stretch_of(visit, true))
        visit.host_runs > 0 && add_host_stretch!(found, stretch_of(visit, false))
    end
    return found
end

function stretch_of(visit::Sections.Visit, is_offloaded::Bool)::Stretch
    (; body, entry, statements) = region = visit.part.region
    sites = [Sections.call_site(body, pc) for pc in statements]
    is_call(pc::Int) = Meta.isexpr(Sections.assigned_value(body.source.code[pc]), (:call, :foreigncall))
    lines = [site.line for site in sites if is_call(site.statement)]
    span = isempty(lines) ? (sites[1].line:sites[1].line) : (minimum(lines):maximum(lines))
    boundary = @lock visit.plan.lock get(visit.plan.boundaries, entry, nothing)
    if is_offloaded
        notes = device_notes(visit.executable, path -> Sections.name_of(region, path))
        boundary === nothing || pushfirst!(notes, "cut here" => "with what comes before, " * boundary.reason)
    else
        notes = host_notes(visit.excuse === Sections.TOO_LIGHT ? something(boundary, visit.excuse) : visit.excuse)
    end
    runs = is_offloaded ? visit.executions : visit.host_runs
    return Stretch(name_of(sites[1]), short_path(string(sites[1].file)), span, is_offloaded, runs, notes)
end

# The glue between the host's calls is not worth a line of its own.
function add_host_stretch!(found::Vector{Stretch}, next::Stretch)::Nothing
    light = host_notes(Sections.TOO_LIGHT)
    before = isempty(found) ? nothing : last(found)
    is_beside = before !== nothing && !before.is_offloaded && (before.name, before.file) == (next.name, next.file)
    if is_beside && (light in (before.notes, next.notes) || before.notes == next.notes)
        lines = min(first(before.lines), first(next.lines)):max(last(before.lines), last(next.lines))
        kept = before.notes == light ? next : before
        found[end] = Stretch(next.name, next.file, lines, false, kept.runs, kept.notes)
    else
        push!(found, next)
    end
    return nothing
end

function host_notes(excuse::Sections.Excuse)::Vector{Pair{String,String}}
    sites = excuse.refusal === nothing ? CallSite[] : users_sites(excuse.refusal.stack)
    notes = ["why" => excuse.reason * join(", in $(name_of(site)) at $(location(site))" for site in sites)]
    return isempty(excuse.hint) ? notes : push!(notes, "to offload it" => excuse.hint)
end

const NOTE_LABELS = (
    :map => "array operations", :loop => "sequential loops", :generated => "loops as GPU kernels",
    :kernel => "kernels",
)

"What the core has noted of a translation: the topic, the input or the kernel, the file and the line of each."
facts_of(executable::Executable) = GC.@preserve executable @core notes(executable.handle::Ptr{Cvoid})

"What to say of the inputs that the result depends on only through comparisons, or `nothing` if there are none."
function comparison_note(facts::Core.SimpleVector, name::Function)::Union{String,Nothing}
    names = unique(name(fact[2]) for fact in facts if fact[1] === :compared)
    isempty(names) && return nothing
    return "the result depends on $(join(names, ", ", " and ")) only through comparisons, so that gradient is zero " *
           "unless `Offload.custom_gradient` states one"
end

function device_notes(executable::Executable, name::Function)::Vector{Pair{String,String}}
    facts = facts_of(executable)
    about(topic::Symbol) = [Tuple(fact)[2:end] for fact in facts if fact[1] == topic]
    notes = Pair{String,String}[]
    fixed = [name(path) for (path, _, _) in about(:specialized)]
    isempty(fixed) || push!(notes, "specialised on" => join(unique(fixed), ", "))
    for (topic, label) in NOTE_LABELS
        isempty(about(topic)) || push!(notes, label => list_places(about(topic)))
    end
    compared = comparison_note(facts, name)
    compared === nothing || push!(notes, "gradient" => compared)
    needs = resources_of(executable)
    push!(notes, "operations" => "about $(round(executable.work; sigdigits = 2)) on array elements")
    sizes = map(Base.format_bytes, (needs.argument_bytes, needs.result_bytes, needs.temporary_bytes))
    return push!(notes, "memory" => "$(sizes[1]) of arguments, $(sizes[2]) of results, $(sizes[3]) of temporaries")
end

"Such as `dense at model.jl:4, 9`, from the text, the file and the line of each."
function list_places(facts::Vector)::String
    groups = unique((text, file) for (text, file, _) in facts)
    return join(map(groups) do (text, file)
        lines = sort!(unique(line for (other..., line) in facts if other == (text, file)))
        place = isempty(file) ? "in Julia's own code" : "at $(basename(file)):$(join(lines, ", "))"
        lstrip(chopprefix(text, "offload_") * " " * place)
    end, "; ")
end
