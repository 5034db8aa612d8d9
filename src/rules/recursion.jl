# Tail recursion whose depth depends on run-time values. The evaluator calls these.

"What a function returns in place of calling itself: the function and the arguments."
struct NextTurn{T<:Tuple}
    call::T
end

function repeat_turns(call::Tuple)
    while true
        result = Primitives.turn(call...)
        result isa NextTurn || return result
        call = result.call
    end
end
