# A new task's generator is derived from its parent's, in Julia's runtime. The fifth word of the parent's state is a
# linear congruential generator that takes one step for each task, and whose output is mixed into the other four.

const FORK_STEP = 0xd1342543de82ef95
const FORK_MASKS = (0x214c146c88e47cb7, 0xa66d8cc21285aafa, 0x68c7ef2d7b1a54d4, 0xb053a7d7aa238c61)
const FORK_FACTORS = (0xaef17502108ef2d9, 0xf34026eeb86766af, 0x38fd70ad58dd9fbb, 0x6677f9b93ab0c04d)

"Leave `parent` as making so many tasks does."
function skip_forks!(parent::Xoshiro, tasks::Int)::Nothing
    scale, shift = foldl(((a, b), _) -> (FORK_STEP * a, FORK_STEP * b + 1), 1:tasks; init = (UInt64(1), UInt64(0)))
    parent.s4 = scale * parent.s4 + shift
    return nothing
end

function forked!(parent::Xoshiro)::Xoshiro
    state..., weight = Random.getstate(parent)
    skip_forks!(parent, 1)
    mixed = map(state, FORK_MASKS, FORK_FACTORS) do word, mask, factor
        word += xor(weight, mask) * (2word + 1)
        word = xor(word, word >> (word >> 59 + 5)) * factor
        return xor(word, word >> 43)
    end
    return Xoshiro(mixed..., parent.s4)
end

skip_forks!(::Nothing, ::Int)::Nothing = nothing
forked!(::Nothing)::Nothing = nothing
