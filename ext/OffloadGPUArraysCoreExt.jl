"""
`@allowscalar`, which ChainRules and NNlib use, sets a flag in the task's storage. Only GPU arrays read it.
"""
module OffloadGPUArraysCoreExt

using Offload.Primitives: refuse
using Offload.Rules: @rule

"The task's storage as compiled code sees it: it takes only that flag, and forgets it."
struct TaskStorage <: AbstractDict{Any,Any} end

@rule Base.task_local_storage() = TaskStorage()

refuse_storage() = refuse("the task's local storage", "Read it outside the compiled function, and pass the value in.")

Base.get(::TaskStorage, key::Any, default::Any) = key === :ScalarIndexing ? default : refuse_storage()
Base.setindex!(storage::TaskStorage, ::Any, key::Any) = key === :ScalarIndexing ? storage : refuse_storage()
Base.delete!(storage::TaskStorage, key::Any) = key === :ScalarIndexing ? storage : refuse_storage()
Base.iterate(::TaskStorage) = refuse_storage()
Base.length(::TaskStorage) = refuse_storage()
Base.get(::Base.Callable, ::TaskStorage, ::Any) = refuse_storage()

end
