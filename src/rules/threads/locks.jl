# Locks are Base's own code, as long as nothing has to wait for one.

const Lock = Union{ReentrantLock,Threads.SpinLock}

# A program reads the caller's objects when it starts and updates them when it ends, whatever locks it holds between.
@rule function Base.trylock(lock::Lock)
    Primitives.is_input(lock) && refuse("a lock that other threads may be using",
                                        "Make the lock within the compiled function, or hold it around the call.")
    Primitives.synchronize()
    return original(trylock, lock)
end

@rule Base.lock(lock::Lock) = trylock(lock) ? nothing : refuse_waiting()

# Neither the collector nor a finalizer can run within a program.
@rule Base.GC.disable_finalizers() = nothing
@rule Base.GC.enable_finalizers() = nothing
