# Whether offloading pays for one type of call, over all of its runs.

"The effort that all of its compilations start with, which is about 2 s; see core/eval/values/budget.h."
const FIRST_BUDGET = 6_000_000

"A translation may take half of what is left, but no less than this."
const LEAST_ALLOWANCE = 100_000

const EFFORT_PER_SECOND = 2_500_000

"The part of a function's running time that may go to further tries at offloading it."
const SHARE_FOR_TRIES = 0.03

"The times of the first runs say little. In so many, a call keeps its sections unless it loses `CLEAR_LOSS` seconds."
const WARM_UP_RUNS = 5
const CLEAR_LOSS = 1e-3

"How splitting has fared for arguments of one size, until a method is defined."
struct Standing
    debt::Float64  # the seconds that the last split run lost, less those saved up since by leaving calls to Julia
    race::Race  # of whole calls
    scale::NTuple{2,Int}
    world::UInt
end

# Threads that update one at once may lose an entry, which only moves a decision.
mutable struct Account
    @atomic budget::Float64
    @atomic standing::Standing
    @atomic runs::Int
end

Account() = Account(FIRST_BUDGET, Standing(0, Race(), (0, 0), 0), 0)

const ACCOUNTS = Base.Lockable(Dict{Offload.CacheKey,Account}())

account_for(key::Offload.CacheKey)::Account = @lock ACCOUNTS get!(Account, ACCOUNTS[], key)

is_warm(account::Account)::Bool = (@atomic account.runs) >= WARM_UP_RUNS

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

function standing_for(account::Account, call::Vector{Any})::Standing
    standing, scale, world = (@atomic account.standing), scale_of(call), Base.get_world_counter()
    return standing.scale == scale && standing.world == world ? standing : Standing(0, Race(), scale, world)
end

"Whether Julia should run a call as if it had not been offloaded."
is_for_julia(standing::Standing)::Bool = standing.debt > 0 || is_hosts_turn(standing.race)

"Make such a call. Splitting is tried again once it would cost little of the time since, for the data may differ."
function run_natively(account::Account, standing::Standing, call::Vector{Any})
    (; debt, race), start = standing, now()
    if is_hosts_turn(race)
        result, seconds = take_lap(() -> call_as_given(call))
        race = on_host(race, seconds)
    else
        result = call_as_given(call)
    end
    seconds = now() - start
    @atomic account.standing = Standing(debt - SHARE_FOR_TRIES * seconds, race, standing.scale, standing.world)
    earn!(account, seconds)
    return result
end

function call_as_given(call::Vector{Any})
    f, keywords = call[1], call[2]::NamedTuple
    return isempty(keywords) ? f(call[3:end]...) : Core.kwcall(keywords, f, call[3:end]...)
end

"Whether a call that compiles whole may lose to Julia. Growth and recursion are scalar work, at which Julia is good."
function races_whole(executables::Vector{Executable}, call::Vector{Any})::Bool
    isempty(executables) && return false
    return executables[1].room > 0 && has_rival(executables[1]) && HAS_RACES[] && !any(has_wrappers, call)
end

"Make such a call by `run_compiled(key, call)`, or else natively."
function race_whole(run_compiled::Function, key::Offload.CacheKey, call::Vector{Any})
    account = account_for(key)
    standing = standing_for(account, call)
    is_for_julia(standing) && return run_natively(account, standing, call)
    result, seconds = take_lap(() -> run_compiled(key, call))
    @atomic account.runs += 1
    race = Race(with_lap(standing.race.device, seconds), standing.race.host, 0.0, is_warm(account))
    debt = is_lost(race) ? race.device.best - race.host.best : 0.0
    @atomic account.standing = Standing(debt, race, standing.scale, standing.world)
    return result
end
