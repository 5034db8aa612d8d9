# Whether offloading pays for one type of call, over all of its runs.

"The effort that all of its compilations start with, which is about 2 s; see core/eval/values/budget.h."
const FIRST_BUDGET = 6_000_000

"A translation may take half of what is left, but no less than this."
const LEAST_ALLOWANCE = 100_000

const EFFORT_PER_SECOND = 2_500_000

"The part of a function's running time that may go to further tries at offloading it."
const SHARE_FOR_TRIES = 0.03

"What the last split run has lost against Julia, less what has been saved up since by leaving such calls to Julia."
struct Debt
    seconds::Float64
    scale::NTuple{2,Int}  # of the arguments
    world::UInt
end

# Threads that update one at once may lose an entry, which only moves a decision.
mutable struct Account
    @atomic budget::Float64
    @atomic debt::Debt
    @atomic runs::Int
end

Account() = Account(FIRST_BUDGET, Debt(0, (0, 0), 0), 0)

const ACCOUNTS = Base.Lockable(Dict{Offload.CacheKey,Account}())

account_for(key::Offload.CacheKey)::Account = @lock ACCOUNTS get!(Account, ACCOUNTS[], key)

now()::Float64 = 1e-9 * time_ns()

allowance(account::Account)::Int = max(floor(Int, (@atomic account.budget) / 2), LEAST_ALLOWANCE)

"Translate a call, and pay for that whether or not it is refused."
function translate_on(account::Account, call::Vector{Any}, options::Options, assumptions::Assumptions, bill::Bill)
    try
        return Offload.translate(call, options, assumptions, bill)
    finally
        @atomic account.budget -= bill.spent
    end
end

function earn!(account::Account, seconds::Float64)::Nothing
    @atomic account.budget += SHARE_FOR_TRIES * EFFORT_PER_SECOND * seconds
    return nothing
end

"Whether Julia should run a call as if it had not been offloaded."
function is_in_debt(account::Account, call::Vector{Any})::Bool
    debt = @atomic account.debt
    return debt.seconds > 0 && debt.world == Base.get_world_counter() && debt.scale == scale_of(call)
end

"Make such a call. Splitting is tried again once enough time has passed that it costs little, since the data may differ."
function run_natively(account::Account, call::Vector{Any})
    f, keywords, start = call[1], call[2]::NamedTuple, now()
    result = isempty(keywords) ? f(call[3:end]...) : Core.kwcall(keywords, f, call[3:end]...)
    seconds, debt = now() - start, @atomic account.debt
    @atomic account.debt = Debt(debt.seconds - SHARE_FOR_TRIES * seconds, debt.scale, debt.world)
    earn!(account, seconds)
    return result
end
