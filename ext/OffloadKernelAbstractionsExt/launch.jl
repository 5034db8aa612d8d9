# A launch, as loops over items or over groups.

"The work of a launch. `context(block)` makes KernelAbstractions' context for one group."
struct Launch{F,C,S,A}
    f::F
    context::C
    space::S
    args::A
    is_concurrent::Bool  # whether Julia would use several threads; see `Threads.threading_run` in src/rules/threads
end

"Call `f(I)` for each `CartesianIndex` within `dims`, in nested loops."
function each_position(f::Any, launch::Launch, dims::Dims, outer::Int...)::Nothing
    isempty(dims) && return (f(CartesianIndex(outer)); nothing)
    function loop()
        for i in 1:last(dims)
            each_position(f, launch, Base.front(dims), i, outer...)
        end
    end
    return launch.is_concurrent ? Primitives.independently(loop) : loop()
end

struct ByItems{L<:Launch}
    launch::L
end

function ((; launch)::ByItems)()::Nothing
    group_size = size(workitems(launch.space))
    range = KernelAbstractions.ndrange(launch.context(first(blocks(launch.space))))
    return each_position(launch, size(range)) do index
        block, within_group = (CartesianIndex(map(part, Tuple(index), group_size)) for part in (fld1, mod1))
        launch.f(Item(launch.context(block), index, within_group, Ref(false)), launch.args...)
    end
end

function by_groups(launch::Launch)::Nothing
    return each_position(block -> launch.f(launch.context(block), launch.args...), launch, size(blocks(launch.space)))
end

"Run `work` as Julia runs a launch on so many `threads`. It is abandoned if it draws from the default generator."
function run_on(work::Any, threads::Int)::Nothing
    threads > 1 && return Rules.run_whole(work, threads)
    return Primitives.as_task(work, Rules.TaskState(; work, is_worker = true))
end

@rule function KernelAbstractions.__run(kernel::Kernel, range::Any, space::Any, args::Tuple, check::Any, pin::Bool)
    threads = min(Threads.nthreads(), length(space))
    context(block::CartesianIndex) = KernelAbstractions.mkcontext(kernel, block, range, space, check)
    launch = Launch(kernel.f, context, space, args, Rules.is_certain(threads > 1))
    as_written() = Primitives.original(KernelAbstractions.__run, kernel, range, space, args, check, pin)
    in_groups() = Primitives.either(() -> run_on(() -> by_groups(launch), threads), as_written)
    return Primitives.either(() -> run_on(ByItems(launch), threads), in_groups)
end

# KernelAbstractions' own are MArrays, and a store to one of those would rewrite all its elements.
@rule function KernelAbstractions.SharedMemory(::Type{T}, ::Val{dims}, ::Val) where {T,dims}
    task = Primitives.running_task()
    task !== nothing && task.work isa ByItems && Primitives.abandon()
    return Array{T}(undef, dims)
end

@rule function KernelAbstractions.Scratchpad(context::Any, ::Type{T}, ::Val{dims}) where {T,dims}
    items = prod(Primitives.static(KernelAbstractions.groupsize(context), "the size of a workgroup"))
    return KernelAbstractions.ScratchArray{length(dims)}(Array{T}(undef, dims..., items))
end
