# The program in the folder beside this file was saved from `f` and `EXAMPLES` when version 2 of the format was new.
# That file must never be made again: it stands for all that users have saved.

function f(x, counts)
    counts .+= size(x, 2)
    return x' * x ./ length(counts)
end

const EXAMPLES = (
    Offload.varying(ones(Float32, 2, 3); dims = (1, 2), upto = (4, 8)),
    Offload.varying(zeros(Float32, 0); dims = 1, upto = 5),
)
