# Tail recursion whose depth depends on run-time values. The evaluator calls these.

"What a function returns in place of calling itself: the function and the arguments."
struct NextIteration{T<:Tuple}
    call::T
end

function repeat_iterations(call::Tuple)
    while true
        result = Primitives.iteration(call...)
        result isa NextIteration || return result
        call = result.call
    end
end
